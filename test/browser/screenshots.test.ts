import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/clock/duration.js';
import { CAMPAIGNS, incidentOf } from '../../src/hub/sample/incidents.js';
import { communityScene } from '../console/community.js';
import { consoleScene } from '../console/rig.js';
import { tourOf } from '../console/tour.js';
import { manualClock } from '../support/clock.js';
import { launchChromium, openTab, signIn } from './chromium.js';

const folder = process.env.SCREENSHOTS;

/** A day in the life of a bridge, with the hub's sample incidents. */
async function playDay() {
  const rig = await consoleScene({
    clock: manualClock(Date.UTC(2026, 2, 9, 16, 20)),
    names: ['Incident Response', 'Sector Community'],
    settings: {
      'mass-revocation': 20,
      views: { firewall: { title: 'Firewall blocklist', from: '*', 'min-confidence': 80 } },
    },
  });
  onTestFinished(rig.close);
  rig.hub.setQuota({ daily: 1000 });
  const siem = await rig.bridge.account(['*:read'], { name: 'siem', maxTlp: 'amber' });
  const incidents = CAMPAIGNS.map(incidentOf);
  const reports = incidents.flatMap((incident, index) =>
    incident.reports.map((report) => ({ ...report, ...incident, index })),
  );
  for (let hour = 0; hour < 23; hour++) {
    for (const { title, body, tags, scores, index } of reports.splice(
      0,
      [2, 1, 0, 1, 3, 1, 0, 2][hour % 8],
    )) {
      for (const [value, severity] of scores) rig.hub.score(value, severity, { source: 'Sample Scores' });
      await rig.submit(title, body, { tags, enclave: index % 3 === 1 ? rig.beta : rig.alpha });
    }
    if (hour % 9 === 8)
      await rig.analyst.whitelist(...incidents[hour >> 3].scores.slice(0, 3).map(([value]) => value));
    if (hour === 20) await siem.objects(rig.alpha);
    await rig.run(2, HOUR / 2);
  }
  return rig;
}

async function photographer(url) {
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const { page, faults } = await openTab(browser, url);
  onTestFinished(() => expect(faults).toEqual([]));
  async function shoot(name, path = undefined) {
    if (path) await page.goto(`${url}/console${path}`);
    for (const [size, width] of Object.entries({ phone: 390, desktop: 1280 })) {
      await page.setViewportSize({ width, height: 840 });
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: join(folder, `${name}-${size}-${colorScheme}.png`), fullPage: true });
      }
    }
  }
  return { page, shoot };
}

test.runIf(folder)(
  "draws a day's overview into SCREENSHOTS, and as the README's picture",
  { timeout: 600_000 },
  async () => {
    const rig = await playDay();
    const { page, shoot } = await photographer(rig.bridge.url);
    await shoot('sign-in', '/');
    await signIn(page, await rig.operator({ name: 'admin' }));
    await page.screenshot({ path: 'docs/images/console.png' });
    await shoot('day');
    rig.proxy.inject('server-error', { times: Number.POSITIVE_INFINITY });
    await rig.run(4, 50 * MINUTE);
    await shoot('outage', '/');
  },
);

test.runIf(folder)('draws each page at both widths and in both themes', { timeout: 600_000 }, async () => {
  const scene = await communityScene();
  onTestFinished(scene.close);
  const stops = await tourOf(scene);
  await scene.refusedPush(scene.admin, 'Weekly digest', 'The title is too long');
  const { page, shoot } = await photographer(scene.bridge.url);
  for (const person of ['admin', 'ana']) {
    await page.goto(`${scene.bridge.url}/console/sign-in`);
    await signIn(page, scene[person]);
    for (const { name, path } of stops)
      if (person === 'admin' || ['overview', 'account', 'value'].includes(name))
        await shoot(`${person}-${name}`, path);
  }
  await page.setViewportSize({ width: 390, height: 840 });
  await page.getByRole('button', { name: 'Menu' }).click();
  await page.screenshot({ path: join(folder, 'menu-phone-light.png') });
});
