const WIDTH = 8;

/**
 * Works through items a few at a time, while `more` allows. After a failure it starts no more, lets the
 * running ones finish, and throws that failure.
 */
export async function inParallel<T>(
  items: readonly T[],
  work: (item: T) => Promise<void>,
  more: () => boolean = () => true,
): Promise<void> {
  const failures: unknown[] = [];
  let next = 0;
  async function worker(): Promise<void> {
    while (next < items.length && failures.length === 0 && (next === 0 || more())) {
      await work(items[next++] as T).catch((error: unknown) => failures.push(error));
    }
  }
  await Promise.all(Array.from({ length: WIDTH }, worker));
  if (failures.length > 0) throw failures[0];
}

export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    items.slice(at * size, (at + 1) * size),
  );
}
