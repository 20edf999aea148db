"""Running exports: ONNX in onnxruntime, and a header through a C compiler."""

import json
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from program import knurl, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wdouble-promotion", "-Werror"]


def agrees(found, expected):
    found, expected = np.array(found, float), np.array(expected, float)
    return (
        found.size == expected.size > 0
        and np.abs(found.ravel() - expected.ravel()).max() <= 1e-5 * np.abs(expected).max()
    )


def session_of(folder="run"):
    knurl("export", folder, "--format", "onnx", "--out", "model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)
    return onnxruntime.InferenceSession("model.onnx")


def run_onnx(inputs, folder="run"):
    """Returns each output, by name. A batch of one must give its first row."""
    session = session_of(folder)
    outputs = session.run(None, inputs)
    first = session.run(["values"], {name: array[:1] for name, array in inputs.items()})
    assert agrees(first, outputs[1][:1])
    return dict(zip([output.name for output in session.get_outputs()], outputs, strict=True))


def compile_and_run(source, *arguments):
    """With no library but the one that has printf."""
    Path("main.c").write_text(source)
    run("cc", "-std=c99", "-O1", *STRICT, "main.c", "-o", "main", *arguments)
    return run("./main").stdout


def literal(value):
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:03o}" for byte in value.encode()) + '"'
    if np.ndim(value) > 0:
        return "{" + ", ".join(map(literal, np.ravel(value))) + "}"
    return "NAN" if np.isnan(value) else f"{float(np.float32(value)).hex()}f"


def run_c(rows, folder="run", mask="0"):
    """A row is an observation, or a value for each member. Returns each one's prediction, values and any box."""
    knurl("export", folder, "--format", "c", "--out", "net.h")
    header = Path("net.h").read_text()
    run("c++", "-fsyntax-only", "-include", "net.h", "-x", "c++", "/dev/null", *STRICT)
    result, parameters = re.search(r"static inline (.*)net_predict\((.*)\);", header).groups()
    is_agent = "observation" in parameters
    data = [literal(np.ravel(row)) if is_agent else "{" + ", ".join(map(literal, row)) + "}" for row in rows]
    arguments = {"state": "&state", "observation": "rows[i]", "input": "&rows[i]", "mask": mask}
    names = re.findall(r"[*](\w+)", parameters)
    call = f"net_predict({', '.join(arguments.get(name, name) for name in names)})"
    report = {
        "void ": f'{call}; printf("null");',
        "const char *": f'printf("\\""); for (const char *at = {call}; *at; ++at) '
        'printf("%02x", *at & 255); printf("\\"");',
        "const float *": f"show({call}, NET_ACTION_SIZE);",
        "const int32_t *": f"const int32_t *own = {call}; float parts[NET_ACTION_SIZE];"
        "for (int j = 0; j < NET_ACTION_SIZE; ++j) { parts[j] = (float)own[j]; } show(parts, NET_ACTION_SIZE);",
    }.get(result, f'printf("%.9g", (double){call});')
    if "action" in names:
        report = (
            f"{'int32_t' if 'int32_t *action' in parameters else 'float'} action[NET_ACTION_SIZE]; {call};"
            "float parts[NET_ACTION_SIZE]; for (int j = 0; j < NET_ACTION_SIZE; ++j) { parts[j] = (float)action[j]; }"
            "show(parts, NET_ACTION_SIZE);"
        )
    printed = compile_and_run(f"""
        #include <math.h>
        #include <stdio.h>
        #include "net.h"
        #include "net.h"
        static const {"float rows[][NET_OBSERVATION_SIZE]" if is_agent else "net_input rows[]"} = {{{", ".join(data)}}};
        static void show(const float *numbers, int count) {{
          for (int i = 0; i < count; ++i) printf("%c%.9g", i ? ',' : '[', (double)numbers[i]);
          printf("]");
        }}
        int main(void) {{
          float values[NET_VALUE_COUNT], box[4] = {{0}};
          {"net_state state; net_reset(&state);" if "state" in parameters else ""}
          for (int i = 0; i < {len(rows)}; ++i) {{
            printf("["); {report} printf(","); show(values, NET_VALUE_COUNT); printf(","); show(box, 4); puts("]");
          }}
        }}
    """)
    predictions, values, boxes = zip(*map(json.loads, printed.splitlines()), strict=True)
    labels = [bytes.fromhex(one).decode() if isinstance(one, str) else one for one in predictions]
    return {"prediction": labels, "values": values, "box": boxes}
