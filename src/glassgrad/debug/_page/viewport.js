// Panning and zooming, by mouse, touch and wheel.

const $ = (id) => document.getElementById(id);
const graphArea = $("graph"), view = { x: 0, y: 0, scale: 1 };
const LEGIBLE = 0.85, LARGEST = 3, PADDING = 12, SLACK = 5; // a click may move by SLACK pixels
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function fittingScale() {
  const { width, height } = layOut(whole);
  return Math.min((graphArea.clientWidth - 2 * PADDING) / width, (graphArea.clientHeight - 2 * PADDING) / height);
}

function pan(dx, dy) {
  // Some of the graph always stays in sight.
  const { width, height } = layOut(whole);
  view.x = clamp(view.x + dx, 40 - width * view.scale, graphArea.clientWidth - 40);
  view.y = clamp(view.y + dy, 40 - height * view.scale, graphArea.clientHeight - 40);
  $("world").style.transform = `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
}

function zoom(factor, x = graphArea.clientWidth / 2, y = graphArea.clientHeight / 2) {
  const scale = clamp(view.scale * factor, clamp(fittingScale(), 0.01, 0.3), LARGEST), change = scale / view.scale;
  view.scale = scale;
  pan((x - view.x) * (1 - change), (y - view.y) * (1 - change));
}

function fit(smallest = 0.01) {
  const { width, height } = layOut(whole);
  view.scale = clamp(fittingScale(), smallest, 1.25);
  view.x = (graphArea.clientWidth - width * view.scale) / 2;
  view.y = Math.max(PADDING, (graphArea.clientHeight - height * view.scale) / 2);
  pan(0, 0);
}

// Pan as little as shows the area; of one that is too large, its top left.
function bringIntoView({ x, y, width, height }) {
  const shift = (start, size, room) => Math.max(PADDING - start, Math.min(0, room - PADDING - start - size));
  pan(
    shift(view.x + x * view.scale, width * view.scale, graphArea.clientWidth),
    shift(view.y + y * view.scale, height * view.scale, graphArea.clientHeight),
  );
}

function centreOn({ x, y, width, height }) {
  view.scale = Math.max(view.scale, 1);
  view.x = graphArea.clientWidth / 2 - (x + width / 2) * view.scale;
  view.y = graphArea.clientHeight / 2 - (y + height / 2) * view.scale;
  bringIntoView({ x, y, width, height });
}

const pointers = new Map();
let wasDragged = false;

function pointOf(event) {
  const { left, top } = graphArea.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

graphArea.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  pointers.set(event.pointerId, pointOf(event));
  wasDragged = pointers.size > 1;
});
addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId), now = pointOf(event);
  if (!last) return;
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  if (!(wasDragged ||= distance(last, now) > SLACK)) return;
  const other = [...pointers.values()].find((point) => point !== last);
  pointers.set(event.pointerId, now);
  pan((now.x - last.x) / pointers.size, (now.y - last.y) / pointers.size);
  if (other) zoom(distance(now, other) / (distance(last, other) || 1), (now.x + other.x) / 2, (now.y + other.y) / 2);
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => pointers.delete(event.pointerId));
graphArea.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { x, y } = pointOf(event), pixels = event.deltaY * (event.deltaMode ? 20 : 1);
  zoom(Math.exp(-clamp(pixels * (event.ctrlKey ? 5 : 1), -200, 200) / 500), x, y); // ctrlKey: a touchpad's pinch
}, { passive: false });
