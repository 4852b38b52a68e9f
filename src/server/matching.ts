/** A row matches if the search is its id, or if its cells hold every word, in any case. */
export function matcherFor(search: string): (id: string, cells: readonly unknown[]) => boolean {
  const fold = (text: string) => text.normalize("NFC").toLowerCase();
  const wanted = search.trim();
  const words = fold(wanted).split(/\s+/);
  return (id, cells) => {
    if (id === wanted) return true;
    const content = fold(cells.join("\n"));
    return words.every((word) => content.includes(word));
  };
}
