import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fit, shift } from "../../src/index.js";
import { readTable } from "../../src/node.js";

const folder = join(process.env.FLIPSET_DATA ?? "", "studies");

async function ask(name, fitting, asking) {
  const model = await fit(await readTable(join(folder, `${name}.csv`)), { regression: true, l2: 0, ...fitting });
  return shift(model, asking);
}

describe.skipIf(!existsSync(folder))("the fewest rows that change a published coefficient's sign", () => {
  const minima = { bosnia: 13, ethiopia: 1, india: 6, mexico: 1, mongolia: 15, morocco: 11, philippines: 9 };
  test.each(Object.entries(minima))("are found and proved for microcredit in %s", async (name, k) => {
    const asking = { coefficient: "treatment", prove: true };
    expect(await ask(`microcredit-${name}`, { label: "profit", id: "id" }, asking)).toMatchObject({ k, lowerBound: k });
  });

  test("are ten stores for the minimum wage", async () => {
    const asking = { coefficient: "nj_after", groupBy: "store", prove: true };
    const { groups } = await ask("minimum-wage", { label: "employment", ignore: "store" }, asking);
    expect(groups).toMatchObject({ count: 10, lowerBound: 10 });
  });

  test.each([
    ["voting", 28, "incarceration", "covered_after_1965", "state"],
    ["nightlights", 110, "lngdp14", "lndn13_fiw", "countrycode"],
  ])("match the best published for %s, %i", async (name, best, label, coefficient, place) => {
    const { status, k } = await ask(name, { label, id: "id", categorical: [place, "year"] }, { coefficient });
    expect(status).toBe("flipped");
    expect(k).toBeLessThanOrEqual(best);
  });
});
