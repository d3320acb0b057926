// Connects the page's controls to the WebAssembly.
import init, { Checks, Demo } from "./gpu_web.js";

const element = (id) => document.getElementById(id);
const show = (id, text) => (element(id).textContent = text);
const canvas = document.querySelector("canvas");

function fail(error) {
  element("errors").append(`${error?.message ?? error}\n`);
  show("summary", "There was an error.");
}
addEventListener("error", (event) => fail(event.error ?? event));
addEventListener("unhandledrejection", (event) => fail(event.reason));

// Draws only after a change, and one frame at a time, so that a slow device builds no queue.
function painter(demo) {
  let isStale = false;
  let drawing = null;
  async function draw() {
    while (isStale) {
      await new Promise(requestAnimationFrame);
      isStale = false;
      const frame = demo.frame();
      // The canvas can be read only in the task that drew it.
      canvas.dispatchEvent(new Event("drawn"));
      const shown = await frame;
      show("visible", shown.visible.toLocaleString("en"));
      show("picked", shown.picked ?? "nothing");
      show("time", shown.milliseconds === undefined ? "no timer" : `${shown.milliseconds.toFixed(2)} ms`);
      shown.free();
    }
    drawing = null;
    canvas.dispatchEvent(new Event("settled"));
  }
  return () => {
    isStale = true;
    return (drawing ??= draw());
  };
}

async function startDemo() {
  const demo = await Demo.open(canvas);
  const repaint = painter(demo);
  let press = null;
  canvas.onpointerdown = (event) => {
    press = { x: event.clientX, y: event.clientY, isDrag: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = ({ clientX: x, clientY: y }) => {
    if (!press || (!press.isDrag && Math.hypot(x - press.x, y - press.y) < 4)) return;
    demo.turn((x - press.x) / canvas.clientHeight, (y - press.y) / canvas.clientHeight);
    press = { x, y, isDrag: true };
    repaint();
  };
  canvas.onpointerup = () => {
    if (press && !press.isDrag) {
      const { x, y, width, height } = canvas.getBoundingClientRect();
      demo.click((press.x - x) / width, (press.y - y) / height);
      repaint();
    }
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onwheel = (event) => {
    event.preventDefault();
    demo.zoom(event.deltaY);
    repaint();
  };

  const slider = element("slider");
  slider.oninput = () => show("points", (2 ** slider.value).toLocaleString("en"));
  slider.onchange = () => {
    slider.oninput();
    demo.scatter(2 ** slider.value);
    return repaint();
  };
  if (demo.is_software()) slider.value = 14;
  slider.disabled = false;
  await slider.onchange();
}

async function runChecks(onResult) {
  const rows = Checks.names().map((name) => {
    const row = element("checks").insertRow();
    row.appendChild(document.createElement("th")).textContent = name;
    return { name, row };
  });
  show("summary", "Checking…");
  let failures = 0;
  for (const isFastest of [false, true]) {
    const checks = await Checks.open(isFastest);
    const device = !isFastest ? "Default limits" : checks.has_subgroups() ? "Subgroups" : "Largest limits";
    if (isFastest) show("fastest", device);
    for (const [position, { name, row }] of rows.entries()) {
      const error = await checks.run(position).then(() => null, (error) => error.message);
      Object.assign(row.insertCell(), { textContent: error ?? "passed", className: error ? "failed" : "passed" });
      failures += error !== null;
      onResult(`${name} (${device.toLowerCase()})`, error);
    }
    checks.free();
  }
  show("summary", failures ? `${failures} failed.` : "All passed.");
}

async function start(onResult = () => {}) {
  if (!navigator.gpu) throw new Error("This browser has no WebGPU, or the page is not on localhost or HTTPS.");
  await init();
  await startDemo();
  await runChecks(onResult);
}

const mark = new URLSearchParams(location.search).get("test");
await (mark === null ? start() : (await import("./test.js")).test(mark, start));
