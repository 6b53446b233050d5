import { randomUUID } from 'node:crypto';

/** A STIX bundle of objects that are given as JSON text, a batch at a time. */
export async function* writeBundle(batches: AsyncIterable<readonly string[]>): AsyncGenerator<string> {
  yield `{"type":"bundle","id":"bundle--${randomUUID()}"`;
  // STIX forbids an empty list.
  let empty = true;
  for await (const objects of batches) {
    if (objects.length === 0) continue;
    yield `${empty ? ',"objects":[' : ','}\n${objects.join(',\n')}`;
    empty = false;
  }
  yield empty ? '}\n' : '\n]}\n';
}
