"""The Batch API on top of the scripted server."""

import json

from aiohttp import web
from scripted_server import ScriptedServer


class BatchServer(ScriptedServer):
    """A batch runs at its first poll while `running` is true. Results come in reverse order."""

    def __init__(self, script=lambda call: "1"):
        routes = {
            "/v1/files": self._upload,
            "/v1/files/{id}/content": self._content,
            "/v1/batches": self._create_or_list,
            "/v1/batches/{id}": self._poll,
        }
        super().__init__(script, routes=routes)
        self.files, self.batches = {}, {}
        self.running = True
        self.ending = lambda number, lines: ("completed", len(lines))  # status, and lines run
        self.after_create = lambda request: None

    @property
    def sizes(self):
        return [len(self._lines(batch)) for batch in self.batches.values()]

    def _lines(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def _store(self, text):
        self.files[name := f"file-{len(self.files)}"] = text
        return name

    async def _upload(self, request):
        form = await request.post()
        assert form["purpose"] == "batch"
        with form["file"].file as file:
            return web.json_response({"id": self._store(file.read().decode())})

    async def _content(self, request):
        return web.Response(text=self.files[request.match_info["id"]])

    async def _create_or_list(self, request):
        if request.method == "GET":
            return web.json_response({"data": [*self.batches.values()]})
        name = f"batch_{len(self.batches)}"
        batch = self.batches[name] = {**await request.json(), "id": name, "status": "in_progress"}
        lines = self._lines(batch)
        assert len({line["custom_id"] for line in lines}) == len(lines)
        assert {line["url"] for line in lines} == {batch["endpoint"]}
        self.after_create(request)
        return web.json_response(batch)

    async def _poll(self, request):
        if (batch := self.batches.get(request.match_info["id"])) is None:
            raise web.HTTPNotFound
        if self.running and batch["status"] == "in_progress":
            await self._run(batch)
        return web.json_response(batch)

    async def _run(self, batch):
        lines = self._lines(batch)
        status, count = self.ending([*self.batches].index(batch["id"]), lines)
        if isinstance(count, str):
            batch.update(status=status, errors={"data": [{"code": count, "message": count}]})
            return
        results = {"output_file_id": [], "error_file_id": []}
        for at, line in enumerate(lines):
            result = {"custom_id": line["custom_id"], "response": None, "error": None}
            if at < count:
                raw = await self.answer(line["url"], line["body"])
                result["response"] = {"status_code": raw.status, "body": json.loads(raw.body)}
            else:
                result["error"] = {"code": f"batch_{status}", "message": "Not run."}
            good = at < count and raw.status == 200
            results["output_file_id" if good else "error_file_id"].append(json.dumps(result))
        for name, written in results.items():
            batch[name] = self._store("\n".join(reversed(written))) if written else None
        batch["status"] = status
