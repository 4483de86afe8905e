// Sizes and places. Each open box is laid out alone by dagre, so opening one disturbs no other.

const HEAD = 26, MARGIN = 9, NODE_HEIGHT = 38, PORT_HEIGHT = 18, WIDEST = 330, MOST_PORTS = 3;
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(text, font) {
  ruler.font = `${font} system-ui, Helvetica, Arial, sans-serif`;
  return Math.ceil(ruler.measureText(text).width);
}

function noteOf(box) {
  const count = isGroup(box) && box.count > 1 && !box.note.includes("×") && `×${box.count.toLocaleString("en")}`;
  const shape = !box.isOpen && !["loop", "range", "leaves"].includes(box.kind) && box.form.replaceAll("float32[", "[");
  const isResult = isGroup(box) && !box.isOpen && results.some(({ id }) => holds(box, id));
  return [box.note, shape === "[]" ? "scalar" : shape, count, isResult && "result", ...box.flags].filter(Boolean).join(" · ");
}

// A port stands for a box outside. One arrow into the first member needs none.
function portsOf(group) {
  const { inner, entering, leaving } = wiring(group);
  const fed = new Set([...inner].flatMap(([from, to]) => (isLeaves(from) ? [] : [...to])));
  const receivers = new Set([...entering.values()].flatMap((to) => [...to]));
  const portsFor = (sources, noun) =>
    sources.length > MOST_PORTS
      ? [{ label: `from ${sources.length} ${noun}`, to: new Set(sources.flatMap(([, to]) => [...to])) }]
      : sources.map(([from, to]) => ({ label: "from " + from.title, to }));
  let ports = [
    ...portsFor([...entering].filter(([from]) => isLeaves(from)), "leaves"),
    ...portsFor([...entering].filter(([from]) => !isLeaves(from)), "boxes"),
  ];
  if (ports.length === 1 && receivers.size === 1 && !fed.has([...receivers][0])) ports = [];
  if (leaving.size > 1 || [...leaving].some((box) => inner.has(box))) ports.push({ label: "out", from: leaving });
  return ports;
}

function layOut(box) {
  if (box.layout) return box.layout;
  const title = textWidth(box.title, "600 14px") + (isGroup(box) ? 14 : 0), note = textWidth(noteOf(box), "12px");
  if (!box.isOpen) return (box.layout = { width: Math.min(Math.max(title, note) + 22, WIDEST), height: NODE_HEIGHT });

  const graph = new dagre.graphlib.Graph().setGraph({ nodesep: 16, edgesep: 10, ranksep: 20 });
  const ports = portsOf(box), { inner } = wiring(box), keyOf = (member) => `b${member.id}`, edges = [];
  for (const member of box.members) {
    const { width, height } = layOut(member);
    graph.setNode(keyOf(member), { width, height });
  }
  // Arrows between one box and a chain of many, as a weight and the turns of a loop, share a trunk.
  const fan = (members, edgeWith, farthest) => {
    const isChain = members.length > 2 && members.slice(1).every((next, i) => inner.get(members[i])?.has(next));
    members.forEach((member, index) => {
      const edge = edgeWith(keyOf(member)), isEnd = index === 0 || index === members.length - 1;
      if (isChain && !isEnd) edge.trunk = edgeWith(keyOf(members.at(farthest)));
      else graph.setEdge(edge.from, edge.to, {});
      edges.push(edge);
    });
  };
  for (const [source, readers] of inner) fan([...readers], (to) => ({ from: keyOf(source), to }), -1);
  ports.forEach((port, index) => {
    const key = `p${index}`;
    graph.setNode(key, { width: Math.min(textWidth(port.label, "12px") + 14, 170), height: PORT_HEIGHT });
    if (port.to) fan([...port.to].sort((a, b) => a.id - b.id), (to) => ({ from: key, to }), -1);
    else fan([...port.from], (from) => ({ from, to: key }), 0);
  });
  dagre.layout(graph);

  const routes = edges.map((edge) => edge.trunk ?? edge).map(({ from, to }) => graph.edge(from, to).points.slice(1, -1));
  const nodes = graph.nodes().map((key) => graph.node(key));
  const xs = [...routes.flat().map(({ x }) => x), ...nodes.flatMap(({ x, width }) => [x - width / 2, x + width / 2])];
  const low = Math.min(...xs), span = Math.max(...xs) - low;
  const width = Math.max(span + 2 * MARGIN, box.parent ? Math.min(title + note + 32, WIDEST + 60) : 0);
  const dx = (width - span) / 2 - low, dy = box.parent ? HEAD : 0;
  const area = (key) => {
    const { x, y, width, height } = graph.node(key);
    return { x: x - width / 2 + dx, y: y - height / 2 + dy, width, height };
  };
  // An arrow runs straight past each row of boxes, and bends only between rows.
  const rows = new Map();
  for (const { y, height } of nodes) rows.set(y, Math.max(rows.get(y) ?? 0, height / 2));
  const route = ({ from, to }, index) => {
    const [start, end] = [graph.node(from), graph.node(to)];
    const passed = routes[index].filter(({ y }) => rows.has(y) && start.y < y && y < end.y);
    const towards = (node, { x }) => node.x + Math.max(-0.35 * node.width, Math.min(0.35 * node.width, (x - node.x) / 3));
    const [first, last] = [towards(start, passed[0] ?? end), towards(end, passed.at(-1) ?? start)];
    const runs = [
      [first, start.y + start.height / 2, start.y + rows.get(start.y)],
      ...passed.map(({ x, y }) => [x, y - rows.get(y), y + rows.get(y)]),
      [last, end.y - rows.get(end.y), end.y - end.height / 2],
    ];
    return { from, to, runs: runs.map(([x, upper, lower]) => [x + dx, upper + dy, lower + dy]) };
  };
  return (box.layout = {
    width, height: graph.graph().height + dy + MARGIN, edges: edges.map(route),
    places: new Map(box.members.map((member) => [member, area(`b${member.id}`)])),
    ports: ports.map(({ label }, index) => ({ label, ...area(`p${index}`) })),
  });
}

function setOpen(box, isOpen) {
  if (box.isOpen === isOpen) return;
  box.isOpen = isOpen;
  for (const each of [...ancestors(box), box]) each.layout = null;
}

// Where a visible box lies in the whole.
function areaOf(box) {
  if (!box.parent) return { x: 0, y: 0, width: layOut(box).width, height: layOut(box).height };
  const outer = areaOf(box.parent), own = layOut(box.parent).places.get(box);
  return { ...own, x: outer.x + own.x, y: outer.y + own.y };
}

const visible = (box) => (box.isOpen ? box.members.flatMap((member) => [member, ...visible(member)]) : []);

// Open the largest boxes, like ones together, for as long as the whole fits in the given size.
function openToFit(width, height) {
  for (const box of boxes.slice(1)) if (box.isOpen) setOpen(box, false);
  const tried = new Set(), sort = (box) => `${box.kind} ${box.kind === "module" ? box.note : box.title}`;
  const isLayer = (box) => box.kind === "module" && !box.members.some((member) => member.kind === "module");
  for (let tries = 0; tries < 24; tries++) {
    const shown = visible(whole), before = layOut(whole);
    const closed = shown.filter((box) => isGroup(box) && !box.isOpen && !tried.has(box));
    const isMain = (box) => box.count > 0.6 * whole.count && !["range", "turn", "leaves"].includes(box.kind);
    const next = closed
      .filter((box) => isMain(box) || !(isLayer(box) || ["range", "turn", "call", "leaves"].includes(box.kind)))
      .sort((a, b) => b.count - a.count)[0];
    if (!next) return;
    const alike = closed.filter((box) => box.parent === next.parent && sort(box) === sort(next));
    for (const box of alike) tried.add(box), setOpen(box, true);
    const after = layOut(whole);
    const fits = after.width <= Math.max(width, before.width) && after.height <= Math.max(height, before.height);
    // A page of two or three boxes says nothing, so the model itself opens even if it must be panned.
    const said = shown.filter((box) => !box.isOpen && !isLeaves(box));
    const isNeeded = isMain(next) && next.kind !== "loop" && (said.length <= 4 || said.filter(isGroup).length <= 2);
    if (!(fits || isNeeded) || visible(whole).length > facts.maxBoxes) for (const box of alike) setOpen(box, false);
  }
}
