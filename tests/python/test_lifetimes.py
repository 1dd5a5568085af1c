"""Objects that die in any order, threads, forks and Ctrl-C."""

import copy
import gc
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import weft
from support import ROOT, TIMEOUT, train

X = np.float32([[1, 2]])


def network(x):
    return x.linear("a", 2).sum()


def in_child(source, *arguments, **options):
    """There, glibc overwrites what is freed."""
    variables = {"PYTHONPATH": str(ROOT / "python"), "MALLOC_PERTURB_": "165"}
    command = [sys.executable, "-c", source, *arguments]
    return subprocess.Popen(command, env=os.environ | variables, text=True, **options)


def uses_of(device, files, llama, out):
    """Each object, with a call that needs all that it was made from."""
    model, blas = weft.Model(device=device), weft.Blas(device=device)
    trainer, function, buffer = model.trainer(network, X), model.compile(network, X), blas.array(X)
    run = weft.Run(files / "chats.jsonl", out, base=llama, lora=2, steps=9, device=device)
    session, lm = weft.InferenceSession(files / "model.onnx", device=device), run.model
    return [
        (device, device.wait),
        (model, lambda: model["a.bias"]),
        (trainer, lambda: trainer.step(X)),
        (function, lambda: function(X)),
        (blas, lambda: blas.matmul(X, X.T)),
        (buffer, buffer.numpy),
        (run, lambda: next(iter(run), None)),
        (lm, lambda: lm.chat("a", tokens=2) + lm.generate(tokens=2) + lm.decode([1])),
        (session, lambda: session.run(None, {"image": X[0]})),
    ]


def die_in_any_order(files, llama, folder):
    for seed in range(12):
        chance = random.Random(seed)
        uses = uses_of(weft.Device(), files, llama, folder / str(seed))
        chance.shuffle(uses)
        while uses:
            if seed % 2 and hasattr(uses[-1][0], "close"):
                uses[-1][0].close()
            del uses[-1]
            gc.collect()
            for index in range(len(uses)):
                try:
                    uses[index][1]()
                except ValueError as error:
                    assert seed % 2 and "has been closed" in str(error)


def test_objects_die_in_any_order(files, llama, tmp_path):
    source = f"import sys, pathlib; sys.path += {sys.path}; import test_lifetimes as t\n"
    source += "t.die_in_any_order(*map(pathlib.Path, sys.argv[1:]))"
    assert in_child(source, files, llama, tmp_path).wait(TIMEOUT) == 0


def test_the_collector_frees_the_memory_and_the_thread(files, llama, tmp_path):
    others = set(threading.enumerate())
    device = weft.Device()
    [thread] = set(threading.enumerate()) - others
    uses = uses_of(device, files, llama, tmp_path)
    assert device.memory > 0
    del uses
    assert device.memory == 0
    del device
    thread.join(TIMEOUT)
    assert not thread.is_alive()


def test_a_tensor_serves_only_in_its_own_trace():
    model, leaked = weft.Model(), []
    model.compile(lambda x: leaked.append(x) or x + 1, X)
    for use in leaked[0].relu, leaked[0].gradients, lambda: leaked[0].split(1, 2):
        with pytest.raises(ValueError, match="being traced"):
            use()
    for function in lambda x: x + leaked[0], lambda x: leaked[0]:
        with pytest.raises(ValueError, match="another"):
            model.compile(function, X)
        with pytest.raises(ValueError, match="another"):
            model.trainer(function, X)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(model)


def test_threads_share_objects_until_one_closes_them(llama):
    device = weft.Device()
    double, lm = (
        weft.Model(device=device).compile(lambda x: x * 2),
        weft.LanguageModel(llama, device=device),
    )
    replies = [lm.chat(str(n), tokens=4, temperature=0) for n in range(3)]

    def work(n):
        try:
            if n == 150:
                device.close()
            assert double([n] * (n % 11 + 1)).tolist() == [2 * n] * (n % 11 + 1)
            assert lm.chat(str(n % 3), tokens=4, temperature=0) == replies[n % 3]
        except ValueError as error:
            return str(error).endswith(("has been closed", "being traced")) and "closed"
        return "right"

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(200))) == {"right", "closed"}


def test_leaving_a_stream_stops_it(llama):
    lm = weft.LanguageModel(llama)
    for _ in lm.generate_stream(tokens=2**31 - 1, ignore_end=True):
        break
    assert lm.encode("a")


def test_a_forked_child_is_refused_its_parents_device_and_gets_its_own():
    source = """if True:
        import os, sys, weft
        double = weft.Model().compile(lambda x: x * 2, 1)
        if os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]) or double(2) != 4 and 1 or 0)
        try:
            double(1)
        except weft.DeviceError:
            sys.exit(int(weft.Model().compile(lambda x: x * 3)(2)) - 6)
        sys.exit(1)"""
    assert in_child(source).wait(TIMEOUT) == 0


def interrupt(source, *arguments):
    """Presses Ctrl-C after the first line of output, and gives the rest."""
    # A shell's job in the background starts with that signal ignored.
    source = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + source
    with in_child(source, *arguments, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(TIMEOUT) == 0
            return child.stdout.read()
        finally:
            child.kill()


def test_ctrl_c_saves_a_run(files, tmp_path):
    source = """if True:
        import sys, weft
        run = weft.Run(*sys.argv[1:], preset="tiny", steps=10**8, save_every=0)
        try:
            for index, report in enumerate(run):
                if index == 0:
                    print("ready", flush=True)
        except KeyboardInterrupt:
            print(run.step)"""
    step = int(interrupt(source, files / "text.txt", tmp_path))
    resumed = train(files / "text.txt", tmp_path, "--resume", "--until=1")
    assert step > 0 and f"Resuming after step {step}." in resumed.stderr


@pytest.mark.parametrize(
    "end", ["", "run.close()", "run.device.close()", "weft.Run(*sys.argv[1:], resume=True)"]
)
def test_a_run_is_saved_though_its_iterator_is_kept(files, tmp_path, end):
    source = f"""if True:
        import os, sys, weft
        run = weft.Run(*sys.argv[1:], preset="tiny", steps=10**8, save_every=0)
        reports = iter(run)
        print(next(reports).step, flush=True)
        {end and end + "; os._exit(0)"}"""
    with in_child(source, files / "text.txt", tmp_path, stdout=subprocess.PIPE) as child:
        step = int(child.communicate(timeout=TIMEOUT)[0])
    assert weft.Run(files / "text.txt", tmp_path, resume=True).step == step > 0


def test_ctrl_c_ends_the_wait_for_a_call_that_cannot_stop(files, tmp_path):
    """The call reads a pipe that another Python thread has opened, so the GIL must be free."""
    source = """if True:
        import os, sys, threading, weft
        pipe, det, rec = sys.argv[1:]
        os.mkfifo(pipe)
        reader = weft.Ocr(detector=det, recognizer=rec)
        def feed():
            os.open(pipe, os.O_WRONLY)
            print("ready", flush=True)
        threading.Thread(target=feed).start()
        try:
            reader.read(pipe)
        except KeyboardInterrupt:
            print("answered")"""
    models = files / "ocr/det.onnx", files / "ocr/rec.onnx"
    assert interrupt(source, tmp_path / "pipe", *models) == "answered\n"
