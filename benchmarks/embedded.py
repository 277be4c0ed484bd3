"""Sixteen ten-shot multistep problems on this machine: hf/ beside lm-eval's hf, and vLLM."""

import argparse
import json
import sys
import tempfile

from harness import PEERS, Server, factor, print_machine, target, timed, total, write_prompts

RUN = "run nested --depth 3 --k 10 --n 16 --agent multistep --format completion --json"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="bfloat16", help="float32 for a CPU without bf16")
    parser.add_argument("--peers", help="the Python that has peers/requirements.txt installed")
    parser.add_argument("--vllm", help="the URL of a newly started vLLM that serves the model")
    options = parser.parse_args()
    print_machine()
    hf = ("--model", f"hf/{options.model}", "--dtype", options.dtype)
    tiny = "run nested --depth 1 --k 0 --n 1 --agent direct --max-tokens 1"
    factor(tiny, *hf)  # downloads the model, and warms the disk's cache
    start_up = factor(tiny, *hf).seconds
    ours = factor(RUN, *hf)
    print(
        f"factor   {ours.seconds:6.1f} s, of which {start_up:.1f} s start-up; "
        f"{total(ours, 'tokens_in')} tokens in, {total(ours, 'tokens_out')} out"
    )
    with Server(keep=True) as server:
        factor(RUN, "--model", f"openai/{options.model}@{server.url}")
    met = []
    with tempfile.TemporaryDirectory() as folder:
        prompts = write_prompts(server.bodies, folder)
        if options.vllm:
            sent = timed(sys.executable, PEERS / "with_sdk.py", options.vllm, prompts)
            report = json.loads(sent.output)
            seconds = report["seconds"]
            print(f"vLLM     {seconds:6.1f} s, without start-up; {report['tokens_out']} tokens out")
            ratio = (ours.seconds - start_up) / seconds
            met.append(target("factor / vLLM, both without start-up", ratio, at_most=1))
        if options.peers:
            script = PEERS / "with_lm_eval_hf.py"
            limit = 4.5 * ours.seconds  # by then the target is met
            theirs = timed(
                options.peers, script, options.model, options.dtype, prompts, limit=limit
            )
            ending = "stopped" if theirs.is_cut else f"{theirs.output.split()[-1]} tokens out"
            print(f"lm-eval  {theirs.seconds:6.1f} s; {ending}")
            met.append(target("factor / lm-eval", ours.seconds / theirs.seconds, at_most=0.25))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
