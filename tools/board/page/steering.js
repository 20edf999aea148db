// The controls of a run that is training.
import { post } from "./api.js";
import { button, causeOf, keep, make, number, write } from "./dom.js";

/** @param {string} id @param {() => unknown} refresh @returns {{node: HTMLElement, update: (live: import("./api.js").Live | null) => void}} */
export function steering(id, refresh) {
  const note = make("span", { role: "status" });
  let isPaused = false;

  /** @param {string} done @param {{action: string, key?: string, value?: number | string | null}} wish */
  async function ask(done, wish) {
    try {
      /** @type {{step?: number, waits?: boolean}} */
      const reply = await post("steer", { id, ...wish });
      note.className = "soft";
      write(
        note,
        reply.waits ? "The trainer is busy, and will do it next" : `${done} at step ${number(reply.step ?? null)}`,
      );
    } catch (error) {
      note.className = "bad";
      write(note, causeOf(error));
    }
    refresh();
  }

  /** @param {import("./api.js").Knob} knob @returns {HTMLFormElement} */
  function formOf({ key }) {
    const input = make("input", { name: key, inputMode: "decimal", autocomplete: "off", required: true });
    const undo = button("Undo", () => ask("Undone", { action: "set", key, value: null }));
    undo.title = "Go back to the config's value or schedule";
    const form = make("form", "row", make("label", "row", key, input), make("button", {}, "Set"), undo);
    form.onsubmit = (event) => {
      event.preventDefault();
      const text = input.value;
      input.value = "";
      ask("Set", { action: "set", key, value: text.trim() && Number.isFinite(Number(text)) ? Number(text) : text });
    };
    return form;
  }

  /** @param {HTMLFormElement} form @param {import("./api.js").Knob} knob */
  function show(form, knob) {
    form.elements[0].setAttribute("placeholder", String(Number(knob.value.toPrecision(5))));
    form.elements[2].toggleAttribute("hidden", !knob.edited);
  }

  const pause = button("Pause", () =>
    isPaused ? ask("Went on", { action: "resume" }) : ask("Paused", { action: "pause" }),
  );
  const buttons = [
    pause,
    button("Single step", () => ask("Stepped", { action: "step" })),
    button("Save now", () => ask("Saved", { action: "save" })),
    button("Evaluate now", () => ask("Evaluating", { action: "evaluate" })),
    button("Stop", () => ask("Stopping", { action: "stop" })),
  ];
  const [rates, penalties] = [make("div", "knobs"), make("div", "knobs")];
  const more = make("details", "", make("summary", "soft", "Regularisers"), penalties);
  const node = make(
    "section",
    { hidden: true, ariaLabel: "Steering" },
    make("div", "stack", make("div", "row", ...buttons, note), rates, more),
  );

  return {
    node,
    update(live) {
      node.hidden = !live;
      if (!live) return;
      isPaused = live.paused;
      write(pause, isPaused ? "Go on" : "Pause");
      for (const parent of [rates, penalties]) {
        const own = live.knobs.filter(({ key }) => key.startsWith("net.") === (parent === penalties));
        keep(parent, new Map(own.map((knob) => [knob.key, knob])), formOf, show);
      }
      more.hidden = !penalties.firstChild;
    },
  };
}
