"""What can be shown on Linux about macOS and Windows."""

import ast
import subprocess
import sys
from pathlib import Path

import dbt_rca

# The libraries load first, as they are: each has its own way on those systems.
IMPORT_WITHOUT_POSIX = """
import importlib, os, pkgutil, select, signal, socket, sys, time

def import_all():
    for name in [name for name in sys.modules if name.partition(".")[0] == "dbt_rca"]:
        del sys.modules[name]
    package = importlib.import_module("dbt_rca")
    names = [each.name for each in pkgutil.walk_packages(package.__path__, "dbt_rca.")]
    # The MCP server needs an extra that `make test` does not install.
    left_out = ("__main__", ".mcp.server")
    return [importlib.import_module(name) for name in names if not name.endswith(left_out)]

import_all()
sys.modules.update(dict.fromkeys("fcntl grp pwd pty resource termios tty syslog readline".split()))
on_windows = {"SIGABRT", "SIGFPE", "SIGILL", "SIGINT", "SIGSEGV", "SIGTERM", "SIG_DFL", "SIG_IGN"}
absent = {
    signal: {name for name in dir(signal) if name.startswith("SIG")} - on_windows
    | {"alarm", "setitimer", "pthread_kill", "pthread_sigmask"},
    os: "fork killpg setsid getpgid getuid geteuid getgid uname nice chown mkfifo wait4 WNOHANG"
    " O_NONBLOCK O_NOFOLLOW sched_getaffinity pidfd_open getloadavg statvfs sysconf".split(),
    select: ["poll", "epoll"],
    socket: ["AF_UNIX"],
    time: ["tzset", "clock_gettime"],
}
for module, names in absent.items():
    for name in names:
        vars(module).pop(name, None)
for sys.platform in ("darwin", "win32"):
    print(len(import_all()))
sys.stdout.flush()
os._exit(0)
"""


def test_every_module_imports_without_what_only_linux_has():
    done = subprocess.run(
        [sys.executable, "-c", IMPORT_WITHOUT_POSIX], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert [int(count) > 300 for count in done.stdout.split()] == [True, True]


def lines_without_encoding(source):
    tree = ast.parse(source)
    entered = {item.context_expr for item in ast.walk(tree) if isinstance(item, ast.withitem)}
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        owner, _, name = ast.unparse(call.func).rpartition(".")
        words = {str(each.value) for each in call.args if isinstance(each, ast.Constant)}
        keywords = {keyword.arg for keyword in call.keywords}
        opens = name == "open" and (not owner or (call in entered and not owner.istitle()))
        is_text = (
            (owner and name in ("read_text", "write_text", "TextIOWrapper"))
            or (opens and not words & {"rb", "wb", "ab", "xb"})
            or (owner == "subprocess" and "text" in keywords)
        )
        if is_text and "encoding" not in keywords and not words & {"utf-8", "utf-8-sig"}:
            yield call.lineno


def test_no_text_is_read_or_written_in_the_locales_encoding():
    sample = "p.read_text()\nopen(p)\nwith p.open('w'): pass\nopen(p, 'rb')\nlog.open()"
    assert sorted(lines_without_encoding(sample)) == [1, 2, 3]
    assert [
        f"{path}:{line}"
        for path in Path(dbt_rca.__file__).parent.rglob("*.py")
        for line in lines_without_encoding(path.read_bytes())
    ] == []
