"""Calls a command's hand-off socket directly, as confined code can. Takes a request as JSON, and prints the reply."""
import json, os, socket, struct, sys

token, path = os.environ["PICKET_HANDOFF"].split(":", 1)
request = {"token": token, "name": "gh", "dir": os.getcwd(), "args": [], "env": [], **json.loads(sys.argv[1])}
files = [os.open(request["input"], os.O_RDONLY) if "input" in request else 0, 1, 2]

fields = [request["token"], request["name"], request["dir"]]
for items in (["0", "1", "2"], request["args"], request["env"]):
    fields += [str(len(items)), *items]
body = "".join(field + "\0" for field in fields).encode()

os.chdir(os.path.dirname(path))
connection = socket.socket(socket.AF_UNIX)
connection.connect(os.path.basename(path))
socket.send_fds(connection, [b"R" + struct.pack(">I", request.get("size", len(body))) + body], files)
replies, kind = connection.makefile("rb"), b"S"
while kind == b"S":
    kind, size = struct.unpack(">cI", replies.read(5))
    reply = replies.read(size).decode().split("\0")
print("status", reply[0], reply[1])
