// Uses the page as a person would, and logs `mark` and [kind, name, error] for each outcome.

const text = (id) => document.getElementById(id).textContent;
const number = (id) => Number(text(id).replaceAll(",", ""));
const canvas = document.querySelector("canvas");

// Does `action`, waits for its frames, and gives the shares of the picture that the points and the ring cover.
async function look(action) {
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  const keep = () => copy.drawImage(canvas, 0, 0);
  canvas.addEventListener("drawn", keep);
  await new Promise((resolve) => {
    canvas.addEventListener("settled", resolve, { once: true });
    action();
  });
  canvas.removeEventListener("drawn", keep);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  let [lit, ring] = [0, 0];
  for (let at = 0; at < data.length; at += 4) {
    lit += data[at] > 40;
    ring += data[at] === 255 && data[at + 2] < 40;
  }
  return { lit: (4 * lit) / data.length, ring: (4 * ring) / data.length };
}

// Presses at the first place, and lets go at the last. Places run from 0 to 1.
function pointer(...places) {
  const { x, y, width, height } = canvas.getBoundingClientRect();
  const send = (type, [right, down]) =>
    canvas.dispatchEvent(new PointerEvent(type, { pointerId: 1, clientX: x + right * width, clientY: y + down * height }));
  send("pointerdown", places[0]);
  places.forEach((place) => send("pointermove", place));
  send("pointerup", places.at(-1));
}

const steps = {
  async "The slider sets the number of points"() {
    const slider = Object.assign(document.getElementById("slider"), { value: 13 });
    const { lit } = await look(() => slider.dispatchEvent(new Event("change")));
    return number("points") === 8192 && number("visible") > 1000 && number("visible") < 8192 && lit > 0.1 && lit < 0.9;
  },
  async "A click marks a point"() {
    const { ring } = await look(() => pointer([0.46, 0.4]));
    return number("picked") < 8192 && ring > 0;
  },
  async "A drag orbits, and keeps the mark"() {
    const [visible, picked] = [text("visible"), text("picked")];
    await look(() => pointer([0.5, 0.5], [0.6, 0.6], [0.7, 0.6]));
    return text("visible") !== visible && text("picked") === picked;
  },
  async "Zooming out shows every point"() {
    await look(() => canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: 600 })));
    return number("visible") === 8192;
  },
  async "A click on the background marks nothing"() {
    const { ring } = await look(() => pointer([0.02, 0.02]));
    return text("picked") === "nothing" && ring === 0;
  },
};

export async function test(mark, start) {
  const report = (kind, name = "", error = null) => console.log(mark + JSON.stringify([kind, name, error]));
  const errors = document.getElementById("errors");
  new MutationObserver(() => report("failed", "", errors.textContent)).observe(errors, { childList: true });

  await start((name, error) => report("result", name, error));
  report("result", "The browser has subgroups", text("fastest") === "Subgroups" ? null : "it has none");
  for (const [name, step] of Object.entries(steps)) {
    const isRight = await step();
    report("result", name, isRight ? null : `${text("visible")} of ${text("points")} visible, ${text("picked")} picked`);
  }
  report("done");
}
