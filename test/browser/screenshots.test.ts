import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { HOUR, MINUTE } from '../../src/clock/duration.js';
import { CAMPAIGNS, incidentOf } from '../../src/hub/sample/incidents.js';
import { consoleScene, indicator } from '../console/rig.js';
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
  return { rig, value: incidents[3].scores.find(([, severity]) => severity === 3)[0] };
}

test.runIf(folder)(
  "draws each page in both themes into SCREENSHOTS, and the README's picture",
  { timeout: 600_000 },
  async () => {
    const { rig, value } = await playDay();
    const browser = await launchChromium();
    onTestFinished(() => browser.close());
    const { page, faults } = await openTab(browser, rig.bridge.url);
    async function shoot(name, path = undefined) {
      if (path) await page.goto(`${rig.bridge.url}/console${path}`);
      for (const colorScheme of ['dark', 'light']) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`), fullPage: true });
      }
    }

    await shoot('sign-in', '/');
    const admin = await rig.operator({ name: 'admin' });
    await signIn(page, admin);
    await page.waitForLoadState();
    await page.setViewportSize({ width: 1280, height: 840 });
    await page.screenshot({ path: 'docs/images/console.png' });
    await shoot('overview');
    await shoot('collection', '/collections/incident-response');
    const objects = await admin.objects(rig.alpha);
    for (const type of ['report', 'indicator'])
      await shoot(
        type,
        `/collections/${rig.alpha}/objects/${objects.findLast((object) => object.type === type).id}`,
      );
    await shoot('explain', `/explain?${new URLSearchParams({ value, account: 'siem' })}`);
    await shoot('partners', '/partners');
    await shoot('partner', '/partners/siem');
    await shoot('add-partner', '/add-partner');

    const misp = await rig.bridge.account(['*:read,write'], { name: 'misp' });
    await misp.post(rig.alpha, [
      indicator('198.51.100.8'),
      indicator('198.51.100.9', { pattern: 'nonsense' }),
    ]);
    await rig.run(1);
    await rig.refusedPush(misp, 'Weekly digest', 'The title is too long');
    await page.goto(
      `${rig.bridge.url}/console/revocations?${new URLSearchParams({ value, reason: 'Our own mail gateway' })}`,
    );
    await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: 'Withdraw' }).click()]);
    await shoot('revocations');
    rig.proxy.inject('server-error', { times: Number.POSITIVE_INFINITY });
    await misp.post(rig.alpha, [indicator('198.51.100.10')]);
    await rig.run(4, 50 * MINUTE);
    await shoot('pushes', '/pushes');
    await shoot('outage', '/');
    expect(faults).toEqual([]);
  },
);
