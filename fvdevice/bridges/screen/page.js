// Shows each view that the server sends. Views come twice a second, so silence means that the
// daemon, the server or the way between them has failed: one timer covers all three.
const SILENCE_MS = 2000;

const page = document.body;
const [title, name, detail, enrolling, finger, timeLeft, steps, seconds, progress] =
  ["title", "name", "detail", "enrolling", "finger", "time_left", "steps", "seconds", "progress"]
    .map((id) => document.getElementById(id));
const silent = { scene: "out_of_order", title: page.dataset.title, detail: page.dataset.detail };
let source, timer, edition, shown;

function show(view) {
  if (JSON.stringify(view) === JSON.stringify(shown)) return;
  shown = view;
  page.dataset.scene = view.scene;
  page.classList.toggle("base", Boolean(view.base));
  page.classList.toggle("tip", Boolean(view.tip));
  title.textContent = view.title;
  name.textContent = view.name;
  detail.textContent = view.detail;
  enrolling.textContent = view.enrolling;
  finger.textContent = view.finger;
  timeLeft.textContent = view.time_left;
  progress.hidden = view.progress == null;
  progress.value = view.progress ?? 0;
  seconds.textContent = view.wait_s;
  steps.replaceChildren(...Array.from({ length: view.needed }, (_, n) => step(n, view.taken)));
  fit();
}

function step(number, taken) {
  const item = document.createElement("li");
  item.className = number < taken ? "done" : number === taken ? "next" : "";
  item.textContent = number < taken ? "" : number + 1;
  return item;
}

// A long translation shrinks the type until all of it is on the screen. A long word in a name
// shrinks the name alone, and is broken only if it would otherwise be too small to read.
function fit() {
  const words = title.parentElement;
  const shrink = (element, least, fits) => {
    for (let scale = 1; scale > least; scale *= 0.92) {
      element.style.setProperty(`--${element.id}-scale`, scale);
      if (fits()) return true;
    }
    return false;
  };
  const narrow = (element) => element.scrollWidth <= element.clientWidth;
  shrink(words, 0.2, () => {
    name.classList.remove("broken");
    name.classList.toggle("broken", !shrink(name, 0.3, () => narrow(name)));
    return words.scrollHeight <= words.clientHeight && narrow(words);
  });
}

function expectMore() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    show(silent);
    listen();
  }, SILENCE_MS);
}

function listen() {
  source?.close();
  source = new EventSource("events");
  source.onmessage = (message) => {
    const event = JSON.parse(message.data);
    edition ??= event.edition;
    if (event.edition !== edition) return location.reload(); // upgraded, or given other texts
    show(event.view);
    expectMore();
  };
  expectMore();
}

addEventListener("resize", fit);
listen();
