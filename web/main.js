// Puts the page together.
import { App } from "sonde/app.js";
import { askAhead } from "sonde/base/channel.js";
import { byId, button } from "sonde/base/dom.js";
import { connect } from "sonde/connect.js";
import { addHeader } from "sonde/parts/header.js";
import { addKeys } from "sonde/parts/keys.js";
import { addScope } from "sonde/parts/scope.js";
import { addStatus } from "sonde/parts/status.js";
import { addToolbar } from "sonde/parts/toolbar.js";
import { Views } from "sonde/parts/views.js";
import { readState } from "sonde/state.js";
import { Timeline } from "sonde/timeline/timeline.js";
import { flameQuery } from "sonde/views/flame.js";

/** @param {unknown} error */
function showError(error) {
  const startAfresh = () => {
    history.pushState(null, "", "#");
    location.reload();
  };
  byId("error").hidden = false;
  byId("error").replaceChildren(
    error instanceof Error ? error.message : String(error),
    button("Reload without filters", startAfresh),
  );
}

async function start() {
  const ask = await connect();
  const state = readState(location.hash);
  const profile = ask("profile", {});
  const askFirst = state.view === "flame" ? askAhead(ask, "tree", flameQuery(state, 0)) : ask;
  const app = new App(askFirst, await profile);
  app.onError = showError;
  app.watch(() => (byId("error").hidden = true));

  // The view watches first, so that its query is the first to be answered.
  const views = new Views(app);
  addHeader(app);
  const timeline = app.profile.duration > 0 ? new Timeline(app) : null;
  addToolbar(app, views);
  addScope(app);
  addStatus(app);
  addKeys(app, views, timeline);
  app.refresh();
  views.focus();
}

start().catch(showError);
