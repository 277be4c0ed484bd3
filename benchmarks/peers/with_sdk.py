"""The least that the openai SDK can do: no prompts to build, nothing checked, nothing stored."""

import asyncio
import json
import sys
import time

import httpx2
import openai
from given import BODIES, CONCURRENCY


async def main(url):
    http = openai.DefaultAioHttpClient()
    async with openai.AsyncOpenAI(base_url=url, api_key="none", http_client=http) as client:
        waiting, tokens = iter(BODIES), []

        async def work():
            for body in waiting:
                path = "/completions" if "prompt" in body else "/chat/completions"
                response = await client.post(path, body=body, cast_to=httpx2.Response)
                tokens.append(response.json()["usage"]["completion_tokens"])

        start = time.perf_counter()
        await asyncio.gather(*(work() for _ in range(CONCURRENCY)))
        print(json.dumps({"seconds": time.perf_counter() - start, "tokens_out": sum(tokens)}))


asyncio.run(main(sys.argv[1]))
