// The details of the chosen box. Text only ever enters the page as `textContent`.

const MOST_LINKS = 20;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

const placeOf = ({ site }) =>
  site ? `${site[0]}:${site[1]}${site[5] ? ` via ${site[5]}` : ""}` : "";

function addLink(parent, box, text = box.title) {
  add(parent, "button", text, "link").onclick = () => reveal(box, { focus: true });
}

function addLinks(heading, targets, textOf = (box) => box.name || box.title) {
  if (targets.length) add($("details"), "h3", heading);
  for (const box of targets.slice(0, MOST_LINKS)) addLink($("details"), box, textOf(box));
  if (targets.length > MOST_LINKS) add($("details"), "small", `and ${(targets.length - MOST_LINKS).toLocaleString("en")} more`);
}

function addTroubles(group) {
  const textOf = (node) => `${node.flags.join(", ")}: ${node.title}, ${placeOf(node)}`;
  addLinks("In trouble", troubled.filter((node) => holds(group, node.id)), textOf);
}

function showDetails(box) {
  const details = $("details"), legend = $("legend").content;
  details.replaceChildren();
  $("panel").scrollTop = 0;
  if (!box) {
    addTroubles(whole);
    details.append(legend.cloneNode(true));
    return;
  }
  const trail = add(details, "nav");
  for (const outer of ancestors(box).slice(1)) if (outer.kind !== "range") addLink(trail, outer);
  add(details, "h2", box.name || box.title);
  add(details, "small", [box.note, box.form, isGroup(box) && nodeCount(box)].filter(Boolean).join(" · "));
  if (!isGroup(box)) for (const flag of box.flags) details.append(legend.querySelector("." + flag).cloneNode(true));
  if (box.warning) add(details, "p", box.warning, "key " + box.flags[0]);
  else if (!isGroup(box) && box.flags.includes("NaN") && troubled.some((node) => node.warning && node.flags.includes("NaN"))) {
    add(details, "p", "The warning blames another NaN.");
  }
  if (box.site) {
    add(details, "h3", "Your line");
    add(details, "small", placeOf(box));
    if (box.site[4]) add(details, "pre", box.site[4], box.site[2] === box.site[3] ? "wrapped" : "");
  }
  if (isGroup(box)) {
    addTroubles(box);
    addLinks("Members", box.members, (member) => member.title);
    return;
  }
  for (const [heading, lines] of [["Saved values", box.saved], ["Arguments", box.args]]) {
    if (lines?.length) add(details, "h3", heading);
    for (const line of lines ?? []) add(details, "p", line);
  }
  for (const [title, where, code, isFormula] of box.source ?? []) {
    const section = add(details, "details");
    section.open = isFormula;
    add(section, "summary", title);
    add(section, "small", where);
    if (code) add(section, "pre", code, "wrapped");
  }
  addLinks("Reads", box.inputs.map((id) => boxes[id]));
  addLinks("Read by", boxes.slice(box.firstReader, box.lastReader + 1).filter((each) => each.inputs?.includes(box.id)));
}

const nodeCount = ({ count }) => `${count.toLocaleString("en")} node${count === 1 ? "" : "s"}`;
