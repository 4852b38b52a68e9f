// Sets of units, counting as one those that differ only in which of some identical units they hold.
type Classes = readonly (readonly number[])[];

/** How many sets there are of each size up to `largest`. */
export function countSubsets(classes: Classes, largest: number): number[] {
  const counts = Array.from({ length: largest + 1 }, (_, size) => Number(size === 0));
  for (const { length } of classes) {
    for (let size = largest; size > 0; size--) {
      for (let taken = 1; taken <= Math.min(length, size); taken++) counts[size] += counts[size - taken];
    }
  }
  return counts;
}

/** Every set of this size, those from the earliest classes first. */
export function* subsets(classes: Classes, size: number, before = classes.length): Generator<number[]> {
  if (size === 0) return yield [];
  for (let last = 0, earlier = 0; last < before; earlier += classes[last++].length) {
    const members = classes[last];
    for (let taken = Math.max(1, size - earlier); taken <= Math.min(members.length, size); taken++) {
      for (const units of subsets(classes, size - taken, last)) {
        for (let member = 0; member < taken; member++) units.push(members[member]);
        yield units;
      }
    }
  }
}
