import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { UserError } from '../../errors/user-error.js';

const presets = z.record(
  z.string(),
  z.object({ about: z.string(), terms: z.string(), settings: z.record(z.string(), z.string()) }),
);

/** The settings for a public feed. Nothing is polled until someone adds it. */
export type Preset = z.infer<typeof presets>[string] & { readonly name: string };

export function listPresets(): Preset[] {
  const file = new URL('../../../assets/presets.json', import.meta.url);
  return Object.entries(presets.parse(JSON.parse(readFileSync(file, 'utf8')))).map(([name, preset]) => ({
    name,
    ...preset,
  }));
}

export function requirePreset(name: string): Preset {
  const all = listPresets();
  const preset = all.find((each) => each.name === name.toLowerCase());
  if (preset) return preset;
  throw new UserError(
    `There is no preset ${JSON.stringify(name)}. There are: ${all.map((each) => each.name).join(', ')}.`,
    'invalid',
  );
}
