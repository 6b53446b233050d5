import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { extract } from '../../src/hub/extraction/extract.js';

const cases = JSON.parse(readFileSync(new URL('cases.json', import.meta.url), 'utf8'));
const found = async (text) =>
  (await extract(text, new Map())).map(({ type, value }) => `${type} ${value}`).sort();

describe.each([
  ['as written', (text) => text],
  ['among other lines', (text) => `Notes from Tuesday.\r\n\r\n${text}\r\n\r\nThat is all for now.\r\n`],
])('%s', (_, wrap) => {
  test.each(cases)('$fault: $input', async ({ input, expected }) => {
    const wanted =
      expected === 'nothing'
        ? []
        : expected
            .replace(/^includes /, '')
            .split('; ')
            .sort();
    expect(await found(wrap(input))).toEqual(
      expected.startsWith('includes') ? expect.arrayContaining(wanted) : wanted,
    );
  });
});
