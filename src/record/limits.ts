/** A record gives a longer list of ids as its hash. */
export const LONGEST_LISTED = 100;
