// The list of views, and which one is in sight.
import { byId } from "sonde/base/dom.js";
import { hideTooltip } from "sonde/base/tooltip.js";
import { ChartView } from "sonde/views/chart.js";
import { FlameView } from "sonde/views/flame.js";
import { FunctionsView } from "sonde/views/functions.js";
import { MarkersView } from "sonde/views/markers.js";
import { SamplesView } from "sonde/views/samples.js";
import { SourceView } from "sonde/views/source.js";
import { TreeView } from "sonde/views/tree.js";

/** @import { App, View } from "sonde/app.js" */

export class Views {
  /** @type {Map<string, View>} */
  #made = new Map();
  /** @type {View | undefined} */
  #shown;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const { duration, threads } = app.profile;
    const hasMarkers = threads.some(({ markers }) => markers > 0);
    this.kinds = [
      { name: "flame", title: "Flame graph", View: FlameView, canInvert: true },
      { name: "chart", title: "Time order", View: ChartView, isUseless: duration === 0 },
      { name: "tree", title: "Call tree", View: TreeView, canInvert: true },
      { name: "functions", title: "Functions", View: FunctionsView },
      { name: "source", title: "Source", View: SourceView },
      { name: "samples", title: "Samples", View: SamplesView },
      { name: "markers", title: "Markers", View: MarkersView, isUseless: !hasMarkers },
    ]
      .map((kind, at) => ({ ...kind, key: String(at + 1) }))
      .filter(({ isUseless }) => !isUseless);
    app.watch(() => this.#show());
  }

  get current() {
    const kind = this.kinds.find(({ name }) => name === this.app.state.view) ?? this.kinds[0];
    return /** @type {NonNullable<typeof kind>} */ (kind);
  }

  #show() {
    const { name, title, View } = this.current;
    const view = this.#made.get(name) ?? new View(this.app);
    this.#made.set(name, view);
    if (view !== this.#shown) {
      const hadFocus = byId("view").contains(document.activeElement);
      this.#shown = view;
      this.app.hovered = null;
      hideTooltip();
      byId("view").ariaLabel = title;
      byId("view").replaceChildren(view.element);
      if (hadFocus) view.focus();
    }
    view.show();
  }

  focus() {
    this.#shown?.focus();
  }
}
