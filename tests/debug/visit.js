// Uses each frame's page as a person would, and leaves what it saw in the document.

"use strict";
const seen = {};

function visitor(id) {
  const frame = document.getElementById(id).contentWindow, page = frame.document;
  const $ = (selector) => page.querySelector(selector), all = (selector) => [...page.querySelectorAll(selector)];
  const send = (target, Kind, type, options) => target.dispatchEvent(new frame[Kind](type, { bubbles: true, ...options }));
  const title = (text) => all(".title").find((each) => each.textContent === text);
  const point = (target, type, x, pointerId = 1) => send(target, "PointerEvent", type, { clientX: x, clientY: 300, pointerId });
  return {
    frame, page, $, all, send, title, point,
    titles: () => all(".title").map((each) => each.textContent),
    text: (selector) => $(selector).textContent,
    transform: () => new DOMMatrix($("#world").style.transform),
    key: (key, options) => send(page.activeElement, "KeyboardEvent", "keydown", { key, ...options }),
    click(text, path = []) {
      const target = title(text);
      point(target, "pointerdown", 0);
      for (const x of path) point(target, "pointermove", x);
      point(target, "pointerup", 0);
      send(target, "MouseEvent", "click", { detail: 1 });
    },
    search(words) {
      $("#search").focus();
      $("#search").value = words;
      send($("#search"), "Event", "input");
      return $("#matches").textContent;
    },
    isInView(element) {
      const own = element.getBoundingClientRect(), room = $("main").getBoundingClientRect();
      return own.left >= room.left && own.right <= room.right && own.top >= room.top && own.bottom <= room.bottom;
    },
  };
}

function visitModel(user) {
  seen.opening = user.titles();
  seen.titlePixels = user.transform().a * parseFloat(user.frame.getComputedStyle(user.$(".title")).fontSize);
  seen.allInView = user.all(".box").every(user.isInView);
  user.click("model.2", [1, 2, 3, 4, 5, 6, 7, 8, 9]);
  seen.afterDrag = user.titles();
  user.click("model.2", [2]);
  seen.afterClick = user.titles();
  user.send(user.title("model.2"), "MouseEvent", "click", { detail: 2 });
  seen.afterSecondClick = user.titles();
  const area = (key) => user.$("#" + key)?.getBoundingClientRect();
  const arrows = user.all("g").map(({ dataset }) => [area(dataset.from), area(dataset.to)]).filter(([a, b]) => a && b);
  seen.arrowsDown = arrows.map(([from, to]) => from.bottom < to.top);
  user.key("Escape");
  seen.afterEscape = user.titles();

  seen.found = ["linear ", "model.1.0.weight", "(5, 7)", "5x7", "test_page", "tanhback"].map(user.search);
  seen.steps = [{}, {}, { shiftKey: true }, { shiftKey: true }].map((keys) => (user.key("Enter", keys), user.text("#matches")));
  seen.details = user.text("#details");
  user.$("aside").style.maxHeight = "200px";
  user.$("aside").scrollTop = 60;
  seen.scrolled = [user.$("aside").scrollTop, (user.key("Enter"), user.$("aside").scrollTop)];
  seen.matchInView = user.isInView(user.$(".box.chosen"));
  user.key("Escape");
  seen.focused = user.page.activeElement.querySelector(".title").textContent;
  const before = user.transform();
  user.key("ArrowRight");
  seen.panned = user.transform().e - before.e;
  seen.scales = ["+", "-"].map((key) => {
    for (let count = 0; count < 60; count++) user.key(key);
    return user.transform().a;
  });
  user.key("/");
  seen.slash = user.page.activeElement.id;
}

function visitLoop(user) {
  for (const text of ["turns 1001–2000", "turns 1201–1300", "turns 1231–1240", "turn 1234"]) user.click(text);
  seen.turn = user.all(".box.chosen .title").map((each) => each.textContent);
  seen.leaf = (user.search("</script>"), user.key("Enter"), user.text("h2"));
  seen.pageTitle = user.page.title;
}

function visitNarrow(user) {
  seen.blamed = [user.text("h2"), user.text("nav"), user.isInView(user.$(".box.chosen"))];
  seen.narrow = [user.$("main").clientWidth, user.$("main").clientHeight, user.page.documentElement.scrollWidth];
  const before = user.transform().a, main = user.$("main");
  user.point(main, "pointerdown", 100, 1);
  user.point(main, "pointerdown", 200, 2);
  user.point(main, "pointermove", 300, 2);
  seen.pinched = user.transform().a / before;
}

async function followLinks(user, links) {
  seen.linked = [];
  for (const link of links) {
    const arrived = new Promise((resolve) => user.frame.addEventListener("message", resolve));
    user.frame.postMessage({ glassgrad: "show", ...link }, "*");
    await arrived;
    seen.linked.push([user.text("h2"), user.text("#matches")]);
  }
}

addEventListener("load", async () => {
  try {
    visitModel(visitor("model"));
    visitLoop(visitor("loop"));
    visitNarrow(visitor("narrow"));
    seen.hashed = visitor("hashed").text("h2");
    await followLinks(visitor("model"), LINKS);
  } catch (error) {
    seen.error = error.stack;
  }
  document.body.textContent = `SEEN${encodeURIComponent(JSON.stringify(seen))}END`;
});
