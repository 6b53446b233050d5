import { setFlagsFromString } from 'node:v8';

/** By default V8 lets a heap grow to four times what is live, and the garbage of one large POST meets the next. */
export function collectGarbageEarly(): void {
  setFlagsFromString('--heap-growing-percent=30');
}
