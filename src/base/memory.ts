type MemoryCheck = (subject: string, bytesToCome: number, wayOut: string) => void;

let check: MemoryCheck | undefined;

/** The core cannot see the heap. Under Node, the readers of files lend it their check. */
export function checkMemoryWith(given: MemoryCheck): void {
  check = given;
}

/** Refuses work that would fill the heap, wherever that can be known. */
export const requireMemory: MemoryCheck = (...need) => check?.(...need);
