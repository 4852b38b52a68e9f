import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { counted } from "../src/base/wording.js";
import type { ModelInfo } from "../src/server/protocol.js";
import { Chart } from "./browse/chart.js";
import { Home } from "./browse/home.js";
import { Locked } from "./browse/locked.js";
import { PredictionList, showList } from "./browse/prediction-list.js";
import { Failure, Waiting } from "./common/states.js";
import { LOCKED, useAnswer, useAudit } from "./lib/api.js";
import { ModelContext, useModel } from "./lib/model.js";
import { useRoute } from "./lib/route.js";
import { upgradeReleasedReviews } from "./lib/storage.js";
import { ReviewPage } from "./review/case-page.js";
import { CorrectionsPage } from "./review/corrections-page.js";

function App() {
  const [offers, setOffers] = useState(0);
  const model = useAnswer<ModelInfo>({ path: "model" }, { version: offers });
  const [upgraded, setUpgraded] = useState(false);
  useEffect(() => {
    if (model.value) upgradeReleasedReviews(model.value.hash).finally(() => setUpgraded(true));
  }, [model.value]);
  if (model.error === LOCKED) {
    return (
      <main class="splash">
        <Locked refused={offers > 0} onOffer={() => setOffers(offers + 1)} />
      </main>
    );
  }
  if (!model.value || !upgraded) {
    return (
      <main class="splash">{model.error ? <Failure answer={model} /> : <Waiting>Opening the model…</Waiting>}</main>
    );
  }
  return (
    <ModelContext.Provider value={model.value}>
      <Panes />
    </ModelContext.Provider>
  );
}

function Masthead() {
  const model = useModel();
  return (
    <header class="masthead">
      <a class="brand" href="#/">
        <img src="/icon.svg" alt="" width="24" height="24" />
        flipset
      </a>
      <p title={model.hash}>
        {model.name && <strong>{model.name} · </strong>}
        trained on {counted(model.trainingRows, "row")}
        {model.judge === "trainer" && " by its own trainer"}
      </p>
      {model.testRows > 0 && (
        <button type="button" class="small skip" onClick={showList}>
          Go to the list
        </button>
      )}
      <a class="button small to-overview" href="#/">
        Overview
      </a>
    </header>
  );
}

function Panes() {
  const model = useModel();
  const { testRows } = model;
  const route = useRoute();
  const audit = useAudit(testRows > 0, !model.costly);
  const selected = route?.kind === "test" ? route.name : undefined;
  return (
    <div data-view={route ? "case" : "home"}>
      <Masthead />
      <div class="workspace">
        <main>
          {!route && <Home audit={audit} />}
          {route?.kind === "corrections" && <CorrectionsPage />}
          {route && route.kind !== "corrections" && (
            <ReviewPage key={`${route.kind}/${route.name}`} route={route} onSearched={audit.retry} />
          )}
        </main>
        {testRows > 0 && (
          <aside aria-label="Test decisions" tabIndex={-1}>
            <PredictionList audit={audit} selected={selected}>
              {route && audit.state && (!model.costly || audit.state.points.length > 0) && (
                <Chart audit={audit.state} selected={selected} height={190} />
              )}
            </PredictionList>
          </aside>
        )}
      </div>
    </div>
  );
}

render(<App />, document.body.appendChild(document.createElement("div")));
