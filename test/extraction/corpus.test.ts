import { expect, test } from 'vitest';
import { extract } from '../../src/hub/extraction/extract.js';
import { CORPUS } from './corpus.js';
import { compare, comparedOf, SAMPLES } from './scoring.js';

test.each([...CORPUS, ...SAMPLES])(
  '$name gives what it lists, and nothing else',
  async ({ text, values }) => {
    for (const saved of [text, text.replace(/\r?\n/g, '\r\n')]) {
      const { right, wrong, missed } = compare(comparedOf(await extract(saved, new Map())), values);
      expect({ wrong, missed }).toEqual({ wrong: [], missed: [] });
      expect(right.length).toBeGreaterThan(0);
    }
  },
);
