// Drawing, choosing, searching, the keys, and links from outside.

let chosen = null, found = [], turn = -1;

function position(element, { x, y, width, height }) {
  Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
}

function addShape(parent, tag, attributes = {}) {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

function drawArrow(svg, { from, to, runs }) {
  const [x, , tip] = runs.at(-1);
  const steps = runs.map(([x, upper, lower], index) => {
    if (!index) return `M${x},${upper}V${lower}`;
    const [lastX, , last] = runs[index - 1], end = Math.min(upper, tip - 6), middle = (last + end) / 2;
    return `C${lastX},${middle} ${x},${middle} ${x},${end}V${Math.min(lower, tip - 6)}`;
  });
  const arrow = addShape(svg, "g", { "data-from": from, "data-to": to });
  addShape(arrow, "path", { class: "edge", d: steps.join("") });
  addShape(arrow, "path", { class: "arrow", d: `M${x},${tip}l-3.5,-6.5h7z` });
}

function drawMembers(group, element) {
  const { places, ports, edges } = layOut(group), svg = addShape(element, "svg", { width: 1, height: 1 });
  for (const edge of edges) drawArrow(svg, edge);
  for (const port of ports) position(add(element, "span", port.label, "port"), port);
  for (const [box, area] of places) {
    const classes = ["box", box.kind, box.flags[0], isGroup(box) && "group", box.isOpen && "open"];
    const outline = add(element, "div", "", classes.filter(Boolean).join(" ")), head = add(outline, "button", "", "head");
    position(outline, area);
    outline.id = `b${box.id}`;
    head.title = box.name || box.title;
    if (isGroup(box)) head.ariaExpanded = box.isOpen;
    add(head, "span", box.title, "title");
    add(head, "span", noteOf(box), "note");
    if (box.isOpen) drawMembers(box, outline);
  }
}

function draw() {
  $("world").replaceChildren();
  drawMembers(whole, $("world"));
  mark();
}

// A closed box is marked for the matches that it hides.
function mark() {
  const marked = new Set(), key = `b${chosen?.id}`;
  for (let box of found) for (; box && !marked.has(box); box = box.parent) marked.add(box);
  const matches = new Set(found);
  for (const box of visible(whole)) {
    $(`b${box.id}`).classList.toggle("found", box.isOpen ? matches.has(box) : marked.has(box));
    $(`b${box.id}`).classList.toggle("chosen", box === chosen);
  }
  for (const arrow of $("world").querySelectorAll("g")) {
    arrow.classList.toggle("chosen", arrow.dataset.from === key || arrow.dataset.to === key);
  }
}

const boxOf = (element) => boxes[element.closest?.(".box")?.id.slice(1)];
const focusOn = (box) => $(`b${box.id}`).firstChild.focus({ preventScroll: true });

function choose(box, withPanel = Boolean(box) && !isGroup(box)) {
  chosen = box;
  $("panel").classList.toggle("shown", withPanel);
  showDetails(box);
  mark();
}

// The box's head stays where it was, as far as the window allows.
function toggle(box) {
  const before = areaOf(box);
  setOpen(box, !box.isOpen);
  for (let only = box; only.isOpen && only.members.length === 1 && isGroup(only.members[0]); ) {
    setOpen((only = only.members[0]), true);
  }
  draw();
  choose(box);
  const after = areaOf(box);
  pan((before.x + before.width / 2 - after.x - after.width / 2) * view.scale, (before.y - after.y) * view.scale);
  bringIntoView(after);
  focusOn(box);
}

// What a visit opens, the next one closes again, so that stepping through a loop stays light.
let openedByVisit = [];

function reveal(box, { focus = false } = {}) {
  for (const outer of openedByVisit) setOpen(outer, false);
  openedByVisit = ancestors(box).filter((outer) => !outer.isOpen);
  for (const outer of openedByVisit) setOpen(outer, true);
  draw();
  choose(box);
  centreOn(areaOf(box));
  if (focus) focusOn(box);
}

function setMatches(matches, isAsked) {
  [found, turn] = [matches, -1];
  $("matches").textContent = isAsked ? `${found.length.toLocaleString("en")} found` : "";
  $("next").hidden = $("previous").hidden = !found.length;
  mark();
}

function visit(step) {
  if (!found.length) return;
  turn = (Math.max(turn, step < 0 ? 0 : -1) + step + found.length) % found.length;
  $("matches").textContent = `${(turn + 1).toLocaleString("en")} of ${found.length.toLocaleString("en")}`;
  reveal(found[turn]);
}

// The first of `node`, `name`, `line` and `search` that finds something is shown.
function show({ node, name, line, search: words }) {
  const isNamed = (box) => box.name.split(" = ").some((own) => own === name || own.endsWith("." + name));
  const tries = [
    [node, () => boxes.filter((box) => box.number === Number(node))],
    [name, () => boxes.filter(isNamed)],
    [line, () => atLine(String(line))],
    [words, () => search(String(words))],
  ].filter(([given]) => given != null);
  if (!tries.length) return;
  const [asked, find] = tries.find(([, find]) => find().length) ?? tries[0];
  $("search").value = asked === node ? "" : asked;
  setMatches(find(), true);
  visit(1);
}

const showHash = () => show(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

function reset() {
  openedByVisit = [];
  $("panel").classList.remove("shown");
  openToFit(...[graphArea.clientWidth, graphArea.clientHeight].map((size) => (size - 2 * PADDING) / LEGIBLE));
  draw();
  choose(null);
  fit(LEGIBLE);
}

graphArea.addEventListener("click", (event) => {
  const box = boxOf(event.target), isByPointer = event.detail > 0;
  if (event.detail > 1 || (isByPointer && wasDragged)) return; // a double click opens once
  if (box && isGroup(box) && event.target.closest(".head")) return toggle(box);
  choose(box);
  if (box && !isGroup(box)) bringIntoView(areaOf(box));
});
graphArea.addEventListener("focusin", ({ target }) => {
  const box = boxOf(target);
  if (!box || box === chosen || !target.matches(":focus-visible")) return;
  choose(box);
  bringIntoView({ ...areaOf(box), height: NODE_HEIGHT });
});

function closeAround() {
  const box = boxOf(document.activeElement) ?? chosen, outer = box?.isOpen ? box : box?.parent;
  if (outer?.parent) toggle(outer);
  else choose(null);
}

const KEYS = {
  ArrowLeft: () => pan(80, 0), ArrowRight: () => pan(-80, 0), ArrowUp: () => pan(0, 80), ArrowDown: () => pan(0, -80),
  "+": () => zoom(1.25), "=": () => zoom(1.25), "-": () => zoom(0.8), 0: () => fit(),
  "/": () => { $("search").focus(); $("search").select(); }, Escape: closeAround,
};
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  let action = KEYS[event.key];
  if (event.target === $("search")) {
    const leave = () => (chosen ? focusOn(chosen) : graphArea.focus());
    action = { Enter: () => visit(event.shiftKey ? -1 : 1), Escape: leave }[event.key];
  } else if (event.key === "Enter" && event.shiftKey) action = found.length ? () => visit(-1) : closeAround;
  else if (event.key.startsWith("Arrow") && event.target.closest?.("aside")) return; // they scroll it
  if (!action) return;
  event.preventDefault();
  action();
});

$("search").oninput = () => setMatches(search($("search").value), Boolean($("search").value.trim()));
$("next").onclick = () => visit(1);
$("previous").onclick = () => visit(-1);
$("in").onclick = KEYS["+"];
$("out").onclick = KEYS["-"];
$("fit").onclick = KEYS[0];
$("reset").onclick = reset;
$("help").onclick = () => choose(null, true);
$("hide").onclick = () => $("panel").classList.remove("shown");
$("summary").textContent = `${facts.caption} · ${nodeCount(whole)}`;
addEventListener("hashchange", showHash);
addEventListener("message", ({ source, data }) => source === parent && data?.glassgrad === "show" && show(data));

// In a hidden frame there is no size to fit yet.
let isSized = false;
function start() {
  const target = chosen ?? troubled.find((node) => node.warning) ?? troubled[0];
  isSized = graphArea.clientWidth > 0;
  reset();
  if (target) reveal(target);
}
start();
showHash();
addEventListener("resize", () => (isSized ? pan(0, 0) : start()));
