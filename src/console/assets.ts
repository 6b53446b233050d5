import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Router } from 'express';

const NAMES = ['console.css', 'console.js', 'forms.js', 'icon.svg'] as const;
export type AssetName = (typeof NAMES)[number];

export interface Assets {
  readonly router: Router;
  /** Its address changes with its content, so browsers may keep it for good. */
  href(name: AssetName): string;
}

export function loadAssets(base: string): Assets {
  const router = Router();
  const versions = new Map<AssetName, string>();
  for (const name of NAMES) {
    const content = readFileSync(new URL(`../../assets/console/${name}`, import.meta.url));
    const version = hash('sha256', content).slice(0, 12);
    versions.set(name, version);
    router.get(`/assets/${name}`, (request, response) => {
      // During an upgrade an old replica may be asked for the new file.
      if (request.query.v === version) response.set('Cache-Control', 'max-age=31536000, immutable');
      response.type(name).send(content);
    });
  }
  return { router, href: (name) => `${base}/assets/${name}?v=${versions.get(name)}` };
}
