import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CONSOLE_ROLES } from '../../src/access/clearance.js';
import { PAGES } from '../../src/console/pages/routes.js';
import { communityScene } from '../console/community.js';
import { tourOf } from '../console/tour.js';
import { databaseFor, startPostgres } from '../support/postgres.js';
import { launchChromium, openTab, seriousFindings, signIn } from './chromium.js';

let browser: Awaited<ReturnType<typeof launchChromium>>;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

// Each database takes one theme and one width, so that two walks see all four.
describe.each([
  ['SQLite', { colorScheme: 'light', viewport: { width: 1280, height: 800 } }],
  ['PostgreSQL', { colorScheme: 'dark', viewport: { width: 390, height: 800 } }],
])('on %s', (database, look) => {
  let server: Awaited<ReturnType<typeof startPostgres>>;
  let scene: Awaited<ReturnType<typeof communityScene>>;
  let stops: Awaited<ReturnType<typeof tourOf>>;

  beforeAll(async () => {
    if (database === 'PostgreSQL') server = await startPostgres();
    scene = await communityScene({
      settings: server ? { 'database-url': await databaseFor('walk', server.url) } : {},
    });
    stops = await tourOf(scene);
  });
  afterAll(async () => {
    await scene?.close();
    await server?.close();
  });

  test('the tour stops at every page', () => {
    expect(scene.bridge.store.dialect).toBe(server ? 'postgres' : 'sqlite');
    // Files, parts of a page, and the answers to forms are met in forms.test.ts.
    const pages = Object.keys(PAGES).filter((route) => !/\/(?:download|count)$|^\/result/.test(route));
    expect(new Set(stops.map(({ route }) => route))).toEqual(new Set(pages));
  });

  test.each([
    ['member', 'ana'],
    ['reviewer', 'rita'],
    ['operator', 'admin'],
  ])(
    'the %s gets its pages, in which axe finds nothing serious, and no others',
    { timeout: 240_000 },
    async (role, name) => {
      const { page, faults } = await openTab(browser, scene.bridge.url, look);
      onTestFinished(() => page.context().close());
      await page.goto(`${scene.bridge.url}/console/`);
      expect(await seriousFindings(page)).toEqual([]);
      await signIn(page, scene[name]);
      const links = new Set();
      for (const { route, path, words, only } of stops) {
        const address = `${scene.bridge.url}/console${path}`;
        if (
          CONSOLE_ROLES.indexOf(PAGES[route].role) > CONSOLE_ROLES.indexOf(role) ||
          only?.includes(name) === false
        ) {
          expect([path, (await page.request.get(address)).status()]).toEqual([path, only ? 404 : 403]);
          continue;
        }
        expect([path, (await page.goto(address)).status()]).toEqual([path, 200]);
        expect(await page.locator('main').innerText(), path).toContain(words);
        expect.soft(await seriousFindings(page), path).toEqual([]);
        // Nothing is off to the right, in the page or in a table.
        const widths = () =>
          [...document.querySelectorAll('html, .scroll:has(table)')].map(
            (each) => each.scrollWidth - each.clientWidth,
          );
        expect.soft(Math.max(...(await page.evaluate(widths))), path).toBe(0);
        for (const link of await page.$$eval('a[href^="/"]', (all) =>
          all.map((each) => each.getAttribute('href')),
        ))
          links.add(link);
      }
      for (const link of links)
        expect.soft([link, (await page.request.get(scene.bridge.url + link)).status()]).toEqual([link, 200]);
      expect(faults).toEqual([]);
    },
  );
});
