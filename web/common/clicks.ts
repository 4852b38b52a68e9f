/** For a button that its own click replaces: the second half of a double click must not press what comes in its place. */
export const firstClick =
  (act: () => void) =>
  ({ detail: clicks }: MouseEvent): void => {
    if (clicks < 2) act();
  };
