import { byId } from "./dom.js";
import * as filters from "./filters.js";
import { switchLanguage, translate } from "./language.js";
import * as planner from "./planner.js";
import * as playground from "./playground.js";

const views = { playground, planner, filters };

function show() {
  translate();
  const [current, view] = Object.entries(views).find(([name]) => location.hash === `#${name}`) ?? ["playground", playground];
  for (const name of Object.keys(views)) byId(`${name}-view`, HTMLElement).hidden = name !== current;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.getAttribute("href") === `#${current}` ? "page" : null;
  view.show();
}

byId("language", HTMLElement).onclick = () => {
  switchLanguage();
  show();
};
addEventListener("hashchange", show);
show();
