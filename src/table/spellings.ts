// When two cells are the same value: the one rule for labels and categories.

/** One value, and every way in which a column writes it. */
export interface Spelt {
  name: string;
  spellings: string[];
  count: number;
  firstRow: number;
}

export const NUMBER = /^[+-]?\d{1,15}(?:[.,]\d+)?(?:e[+-]\d{1,2})?$/i;
const TRUTH = new Map([
  ...["1", "true", "yes", "y", "t"].map((word) => [word, "1"] as const),
  ...["0", "false", "no", "n", "f"].map((word) => [word, "0"] as const),
]);

/** What is left once width, spacing, a closing full stop, a whole number's ".0" and the case of yes and no are set aside. */
export function casedKey(text: string): string {
  const key = text
    .normalize("NFKC")
    .trim()
    .replace(/\s+/g, " ")
    .replace(/(?<=[^.])\.$/, "")
    // Three zeros may be thousands.
    .replace(/^(-?\d+)[.,](?!000$)0+$/, "$1");
  return /^(?:true|false|yes|no)$/i.test(key) ? key.toLowerCase() : key;
}

/** Also sets aside what may tell two codes apart: case, and a number's other spellings, as in 3.1 and 3.10. */
export function valueKey(text: string): string {
  const key = casedKey(text).toLowerCase();
  return NUMBER.test(key) ? String(Number(key.replace(",", "."))) : key;
}

/** "1" or "0" for a word that means yes or no. */
export function answerOf(text: string): string | undefined {
  return TRUTH.get(valueKey(text));
}

/**
 * Finds the one of `names` that a text spells, by the strictest reading that fits any. 1, TRUE and Yes are the same
 * answer, unless the names tell them apart.
 */
export function nameFinder(names: readonly string[]): (text: string) => string | undefined {
  const readings: ((text: string) => string | undefined)[] = [String, casedKey, valueKey];
  if (names.every(answerOf)) readings.push(answerOf);
  // Made only when needed. A key that two names share gives null.
  const indexes: Map<string | undefined, string | null>[] = [];
  const indexBy = (keyOf: (typeof readings)[number]) =>
    names.reduce((index, name) => index.set(keyOf(name), index.has(keyOf(name)) ? null : name), new Map());
  return (text) => {
    for (const [at, keyOf] of readings.entries()) {
      indexes[at] ??= indexBy(keyOf);
      const name = indexes[at].get(keyOf(text));
      if (name !== undefined) return name ?? undefined;
    }
    return undefined;
  };
}

function groupBy(spellings: readonly string[], keyOf: (spelling: string) => string | undefined): Spelt[] {
  const tallies = new Map<string, { count: number; firstRow: number }>();
  spellings.forEach((spelling, row) => {
    const tally = tallies.get(spelling);
    if (tally) tally.count++;
    else tallies.set(spelling, { count: 1, firstRow: row });
  });
  const groups = new Map<string | undefined, Spelt>();
  for (const [spelling, { count, firstRow }] of [...tallies].sort((a, b) => b[1].count - a[1].count)) {
    const key = keyOf(spelling);
    const group = groups.get(key) ?? { name: spelling, spellings: [], count: 0, firstRow };
    if (group.name === `${spelling}.`) group.name = spelling;
    group.spellings.push(spelling);
    group.count += count;
    groups.set(key, group);
  }
  return [...groups.values()];
}

/**
 * A column's values, each named after its commonest spelling. Where it has more than two, and all mean yes or no,
 * those are its values.
 */
export function groupSpellings(spellings: readonly string[], keyOf = valueKey) {
  const values = groupBy(spellings, keyOf);
  const areAnswers = values.length > 2 && values.every(({ name }) => TRUTH.has(keyOf(name)));
  return { values: areAnswers ? groupBy(spellings, answerOf) : values, areAnswers };
}
