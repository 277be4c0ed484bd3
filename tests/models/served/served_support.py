"""Drives a served back end as the executor does, without a store."""

import asyncio
import json
import socket

from factor.errors import AskAgain, ServiceError
from factor.models import served
from factor.models.base import Host
from factor.models.spec import parse_address
from factor.records import Example, Model, Preamble, Request, Sampling

PREAMBLE = Preamble("Evaluate.", (Example("(1+0)", " = ", "1"), Example("(1*0)", " = ", "0")))


class Memory:
    def __init__(self):
        self.facts = {}

    def get(self, name):
        return json.loads(self.facts.get(name, "null"))

    def set(self, name, value):
        self.facts[name] = json.dumps(value)
        if value is None:
            del self.facts[name]


def request(question="(0+1)", preamble=PREAMBLE, **sampling):
    return Request("answer", preamble, question, " = ", Sampling(**sampling))


def requests(count, **sampling):
    return [request(f"q{number}", **sampling) for number in range(count)]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Client:
    """Each use is a new run on the same memory."""

    def __init__(self, *servers, spec="openai/test", memory=None, **options):
        urls = tuple(getattr(server, "url", server) for server in servers)
        self.model = Model(spec, base_urls=urls, **options)
        self.memory = memory or Memory()
        self.notices = []
        self.info = None

    def backend(self):
        host = Host(None, self.memory, self.notices.append)
        return served.create(parse_address(self.model), self.model, host)

    def run(self, work, *, opened=True):
        async def main():
            backend = self.backend()
            try:
                if opened:
                    self.info = await backend.open()
                return await work(backend)
            finally:
                await backend.close()

        return asyncio.run(main())

    def ask_all(self, asked):
        """A reply, or a ServiceError, for each request."""
        return self.run(lambda backend: asyncio.gather(*(ask(backend, each) for each in asked)))

    def ask(self, asked=None):
        return self.ask_all([asked or request()])[0]

    def said(self, words):
        return sum(words in notice for notice in self.notices)


async def ask(backend, asked):
    while True:
        try:
            reply = await backend.complete(asked, asked.question)
        except AskAgain:
            continue
        except ServiceError as error:
            return error
        backend.committed(asked.question)
        return reply
