import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { checkObjects } from '../../src/intake/candidates.js';
import {
  EnvelopeError,
  MAX_BODY_BYTES,
  MAX_DEPTH,
  MAX_JSON_NODES,
  MAX_OBJECTS,
  readEnvelope,
} from '../../src/intake/envelope.js';
import { inReferenceOrder } from '../../src/intake/references.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { idsOf, indicator, report, stix, withPattern } from './objects.js';

it('refuses more indicator values than fit in memory', () => {
  const list = Array.from({ length: 40_001 }, (_, n) => `'${n.toString(36)}'`).join();
  const objects = Array(10).fill(withPattern(`[file:name IN (${list})]`));
  return expect(checkObjects(loadMappings(), { objects, exactJson: new Map() }, 0)).rejects.toThrow(
    /400000 indicator values/,
  );
});

function refusal(body) {
  try {
    readEnvelope(Buffer.from(body));
  } catch (error) {
    if (error instanceof EnvelopeError) return `${error.status} ${error.message}`;
    throw error;
  }
  return 'accepted';
}

describe('reading a body', () => {
  const object = indicator('a.example.com', { name: 'Zürich ✓' });
  const envelope = JSON.stringify({ objects: [object] }, null, 2);

  it('keeps numbers that JavaScript would round', () => {
    const exact = '{"id":18446744073709551615,"list":[-9007199254740993,1e999,1.5,"18446744073709551615"]}';
    const { objects, exactJson } = readEnvelope(Buffer.from(`{"objects":[{"n":12345},${exact}]}`));
    expect(objects).toEqual([{ n: 12345 }, JSON.parse(exact)]);
    expect([...exactJson]).toEqual([[objects[1], exact]]);
    expect(refusal('[{18446744073709551615:1}]')).toMatch(/^400 .*column 3/);
  });

  it.each([
    ['an envelope', Buffer.from(envelope)],
    [
      'a bundle',
      Buffer.from(
        JSON.stringify({ type: 'bundle', id: 'bundle--x', spec_version: '2.1', objects: [object] }),
      ),
    ],
    ['a list', Buffer.from(JSON.stringify([object]))],
    ['a single object', Buffer.from(JSON.stringify(object))],
    ['a BOM and CRLF', Buffer.from(`\uFEFF${envelope.replaceAll('\n', '\r\n')}`)],
    ['UTF-16LE with a BOM', Buffer.from(`\uFEFF${envelope}`, 'utf16le')],
    ['UTF-16BE with a BOM', Buffer.from(`\uFEFF${envelope}`, 'utf16le').swap16()],
  ])('takes %s', (_, body) => {
    expect(readEnvelope(new Uint8Array(body)).objects).toEqual([object]);
  });

  it.each([
    ['', /^400 The body is empty/],
    ['{"objects": [\n  {"a": 1},\n]}', /^400 .*line 3, column 1 \(position 26\): value expected/],
    ['{"objects": [{"a": "C:\\Windows"}]}', /^400 .*position 19.*invalid escape/],
    ["{'objects': []}", /^400 .*position 1\).*double quotes/],
    ['{"objects": [{"a": "cut', /^400 .*no closing quote/],
    ['{"a":1}\n{"a":2}', /^400 .*line 2, column 1.*end of file expected/],
    [Buffer.from('{}', 'utf16le'), /^400 .*UTF-16/],
    ['42', /^422 .*envelope/],
    ['{"objects": {}}', /^422 .*no `objects` list/],
  ])('refuses %j', (body, reason) => {
    expect(refusal(body)).toMatch(reason);
  });

  it('refuses broken UTF-8, and keeps a real replacement character', () => {
    const body = Buffer.concat([Buffer.from('["\uFFFDé",\n"caf'), Buffer.from([0xe9]), Buffer.from('"]')]);
    expect(refusal(body)).toMatch(/^400 .*not valid UTF-8/);
    const text = '\uFFFD <meta charset="windows-1252"> é';
    expect(readEnvelope(Buffer.from(JSON.stringify([text]))).objects).toEqual([text]);
  });

  it('finds a fault at or after the point where valid JSON was spoilt', () => {
    const spoilt = fc.tuple(fc.json({ maxDepth: 4 }), fc.nat(), fc.constantFrom(...'"\\{}[],:x\n'));
    fc.assert(
      fc.property(spoilt, ([json, place, character]) => {
        const text = `[${json}]`;
        const at = place % text.length;
        const reason = refusal(text.slice(0, at) + character + text.slice(at));
        if (!reason.startsWith('400')) return;
        // A token is reported from its start, and no number is longer than this.
        expect(Number(/position (\d+)/.exec(reason)[1])).toBeGreaterThan(at - 25);
      }),
      { seed: 3, numRuns: 500 },
    );
  });

  it('holds to its limits, and no sooner', () => {
    const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
    expect(refusal(nested(MAX_DEPTH))).toBe('accepted');
    expect(refusal(nested(1_000_000))).toMatch(/^422 .*nests more than 100 levels/);
    expect(refusal(JSON.stringify(['['.repeat(500), '\\"'.repeat(3)]))).toBe('accepted');
    expect(refusal(`[${'0,'.repeat(MAX_OBJECTS)}0]`)).toMatch(/^422 .*250001 objects/);
    expect(refusal(`[[${'0,'.repeat(MAX_JSON_NODES)}0]]`)).toMatch(/^422 .*JSON values/);
    expect(refusal(Buffer.alloc(MAX_BODY_BYTES + 1, ' '))).toMatch(/^413/);
  });
});

describe('reference order', () => {
  const order = (objects) =>
    inReferenceOrder(objects.map((object) => ({ object }))).map(({ object }) => object.id);

  it('puts what is referred to first, and moves nothing else', () => {
    const author = stix('identity');
    const [a, b, lone] = [indicator('a', { created_by_ref: author.id }), indicator('b'), indicator('c')];
    const container = report([a, b]);
    expect(order([lone, container, a, b, author])).toEqual(idsOf([lone, author, a, b, container]));
  });

  it('keeps every object of a long cycle once', () => {
    const ring = Array.from({ length: 30_000 }, (_, n) => ({ id: `${n}`, next_ref: `${(n + 1) % 30_000}` }));
    expect(order(ring).sort()).toEqual(idsOf(ring).sort());
  });
});
