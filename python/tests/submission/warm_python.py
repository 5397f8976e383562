"""A Python for the sweeps' workers that has already imported PyTorch, which takes two seconds.

`warm_python.py SOCKET serve` forks a process for each call of `warm_python.py SOCKET -u -m MODULE
MEMORY EVENTS`. That gets the caller's files, folder and environment, and its end is the caller's.
"""

import marshal
import os
import signal
import socket
import sys


def call(line, module, *words):
    numbers = [0, 1, 2, *map(int, words)]
    request = marshal.dumps((module, words, numbers, os.getcwd(), dict(os.environ)))
    socket.send_fds(line, [request], numbers)
    status = int(line.recv(16))
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


def become(request, files, usual_paths):
    import fcntl
    import runpy

    module, words, numbers, folder, environment = marshal.loads(request)
    spares = [fcntl.fcntl(file, fcntl.F_DUPFD, max(numbers) + 1) for file in files]
    for file, number in zip(spares, numbers, strict=True):
        os.dup2(file, number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:] = [folder, *environment["PYTHONPATH"].split(os.pathsep), *usual_paths]
    sys.argv[1:] = words
    runpy.run_module(module, run_name="__main__", alter_sys=True)
    sys.exit()


def attend(line):
    """Runs one request, and kills it if its caller is killed."""
    import threading

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    request, files, _, _ = socket.recv_fds(line, 1 << 20, 8)
    if (child := os.fork()) == 0:
        line.close()
        become(request, files, sys.path[1:])
    watch = threading.Thread(target=lambda: line.recv(1) or os.kill(child, signal.SIGKILL))
    watch.start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        line.send(str(status).encode())
    finally:
        os._exit(0)


def serve(door):
    """Until standard input ends."""
    import contextlib
    import select

    import torch.utils.cpp_extension  # noqa: F401

    with contextlib.suppress(ImportError):
        import triton  # noqa: F401

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    door.listen()
    print(flush=True)
    while sys.stdin not in select.select([door, sys.stdin], [], [])[0]:
        line, _ = door.accept()
        if os.fork() == 0:
            attend(line)
        line.close()


if __name__ == "__main__":
    end = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    if sys.argv[2] == "serve":
        end.bind(sys.argv[1])
        serve(end)
    else:
        end.connect(sys.argv[1])
        call(end, *sys.argv[4:])
