// The boxes and their arrows. A box's number comes before those of all that it holds, up to `end`.

const facts = JSON.parse(document.getElementById("facts").textContent);
const boxes = readBoxes(facts);
const whole = boxes[0];
const results = boxes.filter((box) => box.kind === "root");
const troubled = Object.keys(facts.troubles).map((id) => boxes[id]);

function readBoxes({ rows, values, troubles }) {
  const path = [];
  const all = rows.map((row, id) => {
    const [depth, kind, title, note, name, site, form, inputs, number, saved, args, source] = row;
    const box = {
      id, end: id + 1, parent: path[depth - 1], members: [], count: inputs ? 1 : 0,
      kind: values[kind], title: values[title], note: values[note], name: values[name],
      site: values[site], form: values[form] ?? "", inputs, number,
      saved: values[saved], args: values[args], source: values[source],
      flags: troubles[id]?.flags ?? [], warning: troubles[id]?.warning,
      firstReader: Infinity, lastReader: -1, isOpen: depth === 0,
    };
    box.parent?.members.push(box);
    return (path[depth] = box);
  });
  for (let id = all.length - 1; id > 0; id--) {
    const box = all[id], { parent } = box;
    for (const input of box.inputs ?? []) {
      all[input].firstReader = id;
      all[input].lastReader = Math.max(all[input].lastReader, id);
    }
    parent.end = Math.max(parent.end, box.end);
    parent.count += box.count;
    parent.form ||= box.form;
    if (box.flags.length) parent.flags = [...new Set([...parent.flags, ...box.flags])].sort();
  }
  return all;
}

const isGroup = (box) => !box.inputs;
const isLeaves = ({ kind }) => kind === "leaf" || kind === "leaves";
const holds = (box, id) => box.id <= id && id < box.end;
const ancestors = (box) => (box.parent ? [...ancestors(box.parent), box.parent] : []);
const memberHolding = (group, id) => group.members.find((member) => holds(member, id));

// The arrows among a group's members, those that enter it, and the members whose values leave it.
function wiring(group) {
  if (group.wiring) return group.wiring;
  const inner = new Map(), entering = new Map(), leaving = new Set();
  const link = (links, from, to) => links.set(from, (links.get(from) ?? new Set()).add(to));
  for (const member of group.members) {
    for (let id = member.id; id < member.end; id++) {
      const node = boxes[id];
      if (node.firstReader < group.id || node.lastReader >= group.end) leaving.add(member);
      for (const input of node.inputs ?? []) {
        if (holds(member, input)) continue;
        let around = group;
        while (!holds(around, input)) around = around.parent;
        link(around === group ? inner : entering, memberHolding(around, input), member);
      }
    }
  }
  return (group.wiring = { inner, entering, leaving });
}

// `(12, 64)`, `12x64` and `[12,64]` all find the shape `[12, 64]`.
const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").replace(/, /g, ",").trim();
const asShape = (words) => words.replace(/^\(([\d,]*\d),?\)$/, "[$1]").replace(/(?<=\d) ?[x×] ?(?=\d)/g, ",");

// Matches by name, the exact ones first. Only if there are none, matches in the text of a line.
function search(query) {
  const words = plain(query), shape = asShape(words), verdicts = new Map();
  if (!words) return [];
  if (/^(\S+\.\w+)?:\d+$/.test(words)) return atLine(query.trim());
  const grade = (text) => {
    if (!verdicts.has(text)) {
      const own = plain(text);
      const isExact = own === words || own === words + "()" || own.endsWith("." + words);
      verdicts.set(text, isExact ? 2 : +(own.includes(words) || own.includes(shape)));
    }
    return verdicts.get(text);
  };
  const found = [[], [], []], all = boxes.slice(1);
  for (const box of all) {
    // What a module holds does not match by the module's part of its name.
    const name = box.name && grade(box.name) === 1 && grade(owner(box).name) ? "" : box.name;
    const own = isGroup(box) ? [] : [box.form, ...box.flags];
    found[Math.max(...[box.title, box.note, name, ...own].map(grade))].push(box);
  }
  const named = found[2].concat(found[1]);
  return named.length ? named : all.filter((box) => !isGroup(box) && box.site && grade(box.site[4]));
}

function owner(box) {
  do box = box.parent; while (box.parent && !box.name);
  return box;
}

// The nodes that `file:line` made; failing those, what it called, or the rest of its statement.
function atLine(place) {
  const cut = place.lastIndexOf(":"), line = Number(place.slice(cut + 1));
  const [file, slashed] = [place.slice(0, cut), (path) => "/" + path.replaceAll("\\", "/")];
  const isFile = (own) => !file || slashed(own).endsWith(slashed(file)) || slashed(file).endsWith(slashed(own));
  const near = boxes.filter(({ site }) => site && site[2] <= line && line <= site[3] && isFile(site[0]));
  const exact = near.filter((box) => box.site[1] === line && !isGroup(box));
  return exact.length ? exact : near;
}
