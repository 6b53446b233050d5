const EVERY_MS = 3000;

export type Progress = (done: number, total: number) => void;

/** Passes on progress every few seconds, and nothing of work that is over sooner. */
export function nowAndThen(show: Progress): Progress {
  let shownAt = performance.now();
  return (done, total) => {
    if (performance.now() - shownAt < EVERY_MS) return;
    shownAt = performance.now();
    show(done, total);
  };
}
