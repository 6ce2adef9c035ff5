import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockHub(ThreadingHTTPServer):
    """Serves one model as `hf:owner/tiny`. While `flowing` is clear, a download stalls half way."""

    def __init__(self, file):
        super().__init__(("127.0.0.1", 0), Handler)
        self.file, self.url = file, f"http://127.0.0.1:{self.server_port}"
        self.stalled, self.flowing = threading.Event(), threading.Event()
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *exception):
        self.flowing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        file = self.server.file
        if self.path.startswith("/api/models/owner/tiny/tree/main"):
            entry = {"type": "file", "path": "tiny-F32.gguf", "size": len(file)}
            entry["lfs"] = {"oid": hashlib.sha256(file).hexdigest()}
            self.reply(json.dumps([entry]).encode())
        elif self.path == "/owner/tiny/resolve/main/tiny-F32.gguf":
            self.reply(file, may_stall=True)
        else:
            self.send_error(404)

    def reply(self, body, may_stall=False):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        if may_stall and not self.server.flowing.is_set():
            self.server.stalled.set()
            self.server.flowing.wait()
        self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *arguments):
        pass
