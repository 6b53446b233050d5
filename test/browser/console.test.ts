import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { changeAccount } from '../../src/operations/accounts.js';
import { consoleScene, indicator, stix } from '../console/rig.js';
import { startBridge, taxiiClient } from '../support/bridge.js';
import { launchChromium, openTab, signIn } from './chromium.js';

const TITLE = '</title></text><img src=x onerror=alert(1) id=injected>"\'';
const LABEL = '<b id="injected">bold</b>';
const BODY = '</pre><script>alert(2)</script> <a id=injected href="javascript:alert(3)">here</a>';

let browser: Awaited<ReturnType<typeof launchChromium>>;
let rig: Awaited<ReturnType<typeof consoleScene>>;
let admin: ReturnType<typeof taxiiClient>;
let page: Awaited<ReturnType<typeof openTab>>['page'];
let faults: string[];

beforeAll(async () => {
  browser = await launchChromium();
  rig = await consoleScene({ settings: { 'mass-revocation': 20 }, names: ['Alpha', '<i id=injected>Beta'] });
  const id = await rig.submit('Phishing wave', 'Links to http://bad-site.example.com/login');
  await rig.submit(TITLE, `${BODY} 203.0.113.9`, { tags: ['tlp:green', LABEL] });
  await rig.run();
  await rig.analyst.edit(id, { body: 'Links to http://bad-site.example.com/login from 203.0.113.5' });
  await rig.run();
  admin = await rig.operator({ name: 'admin' });
});
afterAll(async () => {
  await browser?.close();
  await rig?.close();
});
beforeEach(async () => {
  ({ page, faults } = await openTab(browser, rig.bridge.url, {
    permissions: ['clipboard-read', 'clipboard-write'],
  }));
  await page.goto(`${rig.bridge.url}/console`);
  await signIn(page, admin);
});
afterEach(async () => {
  await page.context().close();
  expect(faults).toEqual([]);
});

const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const main = () => page.locator('main').innerText();
const card = (name) => page.locator('section', { has: page.getByRole('heading', { name, exact: true }) });

/** Clicks, and waits for the page that follows. */
async function follow(target) {
  await Promise.all([page.waitForEvent('load'), target.click()]);
}
const go = (name) => follow(page.getByRole('navigation', { name: 'Console' }).getByRole('link', { name }));
const open = (name) => follow(page.locator('main').getByRole('link', { name }).first());
const press = (name) => follow(page.getByRole('button', { name }).first());
const unfold = (name) => page.locator('summary', { hasText: name }).first().click();

test('the overview draws its charts, in either range', async () => {
  const bar = page.locator('rect.added').first();
  expect((await bar.boundingBox()).height).toBeGreaterThan(1);
  await open('30d');
  expect(await card('Objects added').locator('.column').count()).toBe(30);
  expect(await card('Collections').innerText()).toMatch(/Alpha\s+In sync\s+4\s+2/);
});

test('a report is found, read, followed to an older version and an indicator, and downloaded', async () => {
  await go('Alpha');
  await page.getByLabel('Search this collection').fill('bad-site[.]example');
  await page.getByLabel('Type').selectOption('report');
  await press('Search');
  await open('Phishing wave');
  expect(await card('Text').innerText()).toContain(
    'hxxp://bad-site[.]example[.]com/login from 203[.]0[.]113[.]5',
  );
  expect(await card('Upstream record').innerText()).toContain('reportBody');
  expect(await page.locator('a').allTextContents()).not.toContainEqual(
    expect.stringMatching(/bad-site|203\[/),
  );

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Bundle' }).click(),
  ]);
  expect(download.suggestedFilename()).toMatch(/^report--.*\.json$/);
  await follow(card('Versions').getByRole('link'));
  expect(await main()).toContain('an older version');
  expect(await card('Text').innerText()).not.toContain('203');
  await follow(card('References').getByRole('link', { name: 'Open this indicator' }).first());
  await open('About this value');
  await open('Explain');
  // The members are in order of their random ids, and the URL's host is guarded.
  expect(await main()).toMatch(/(?:Served|Guarded, and not to be blocked,) in Alpha/);
});

test('markup in titles, labels and text stays text on every page that shows it', async () => {
  const inert = async (...texts) => {
    for (const text of texts) expect(await main()).toContain(text);
    expect(await page.locator('#injected, main script, main img').count()).toBe(0);
  };
  await inert('<i id=injected>Beta');
  await go('Alpha');
  await inert(TITLE, LABEL);
  await open(TITLE);
  await inert(TITLE, LABEL, BODY);
  expect(await page.title()).toContain(TITLE);
  for (const path of ['explain', 'value']) {
    await page.goto(`${rig.bridge.url}/console/${path}?value=203.0.113.9`);
    await inert(TITLE);
  }

  const member = stix('malware', { name: TITLE, is_family: true, labels: [LABEL] });
  await admin.post('alpha', [
    member,
    stix('report', { name: 'Pushed', published: member.created, object_refs: [member.id] }),
  ]);
  await go('Alpha');
  await open('Pushed');
  await inert(TITLE, LABEL);
  expect(await page.locator('.graph').textContent()).toContain(TITLE);
  for (const path of [
    'explain?value=',
    'revocations?value=',
    'collections/alpha?q=',
    'lookup?q=',
    'activity?account=',
  ]) {
    await page.goto(`${rig.bridge.url}/console/${path}${encodeURIComponent(`">${TITLE}`)}`);
    await inert();
    expect(await page.locator('main :is(input:not([type=hidden]), textarea)').first().inputValue()).toBe(
      `">${TITLE}`,
    );
  }
});

test('a value is looked up by keyboard alone', async () => {
  await page.keyboard.press('Tab');
  expect(await page.locator(':focus').innerText()).toBe('Skip to the content');
  await page.keyboard.press('/');
  await page.keyboard.type('203[.]0[.]113[.]5');
  await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')]);
  expect(await main()).toMatch(/To be blocked.*Reported in Phishing wave/s);
});

test('a partner is added, handed its sheet, rotated, disabled and enabled', async () => {
  const statusWith = async (secret) => {
    await rig.bridge.access.refresh();
    return (
      await taxiiClient(rig.bridge.url, { name: 'siem', secret }).get('/intel/collections/alpha/objects/')
    ).status;
  };
  await go('Partners');
  await open('Add a partner');
  await page.getByLabel('Name', { exact: true }).fill('siem');
  await page.getByLabel('Alpha').selectOption('read');
  await press('Add the partner');
  const first = await page.locator('#secret').innerText();
  await page.getByRole('button', { name: 'Copy the sheet' }).click();
  await eventually(() => page.evaluate(() => navigator.clipboard.readText())).toMatch(
    new RegExp(`${first}.*${rig.alpha}`, 's'),
  );
  expect(await statusWith(first)).toBe(200);

  await unfold('Rotate the secret');
  await page.getByLabel('The old secret works').selectOption('0');
  await press('Issue a new secret');
  const second = await page.locator('#secret').innerText();
  expect([await statusWith(first), await statusWith(second)]).toEqual([401, 200]);
  await unfold('Disable');
  await press('Disable the account');
  expect(await statusWith(second)).toBe(401);
  await press('Enable the account');
  expect(await statusWith(second)).toBe(200);
  await rig.bridge.access.audit.flush();
  await go('Partners');
  expect(await page.getByRole('row', { name: 'siem' }).innerText()).toContain('Up to date');
});

test('refused pushes are read, retried and dropped', async () => {
  await rig.run(1);
  await rig.refusedPush(admin, 'First', 'No such titles');
  await admin.post('alpha', [indicator('198.51.100.1', { pattern: 'nonsense' })]);
  await go('Pushes');
  await open('Reasons');
  expect(await card('Objects that failed').innerText()).toContain('pattern');
  await go('Pushes');
  expect(await card('Refused by the service').innerText()).toContain('No such titles');
  await press('Retry');
  await rig.run();
  expect((await rig.analyst.reports(rig.alpha)).map(({ title }) => title)).toContain('First');

  await rig.refusedPush(admin, 'Second', 'Still no');
  await go('Pushes');
  await unfold('Drop');
  await press('Drop for good');
  expect(await main()).toContain('None waits for you');
});

test('a value is withdrawn from its explanation, and restored', async () => {
  const explanation = async () => {
    await rig.run(2);
    await page.goto(`${rig.bridge.url}/console/explain?value=203.0.113.5`);
    return main();
  };
  await explanation();
  await open('Withdraw');
  await page.keyboard.type('Our own gateway');
  await press('Withdraw');
  await press('Withdraw 1 object');
  expect(await explanation()).toMatch(/Revoked in Alpha.*Our own gateway/s);
  await go('Revocations');
  await press('Restore');
  expect(await explanation()).toContain('Served in Alpha');
});

test('a held mass revocation is approved from its warning on the overview', async () => {
  await rig.holdRevocation();
  await go('Overview');
  await follow(page.locator('.banner', { hasText: 'mass revocation' }).getByRole('link'));
  await unfold('Approve');
  await press('Revoke 20 objects');
  await rig.run(1);
  await go('Overview');
  expect(await card('Collections').innerText()).toMatch(/Beta\s+In sync\s+0\s+0\s+\d+\s+20/);
});

test('the theme follows the system until one is chosen, and the choice lasts', async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);
  await page.reload();
  await page.getByRole('button', { name: 'Light theme' }).click();
  await page.reload();
  expect(await background()).toBe(light);
});

test('on a phone the navigation is one line until it is asked for', async () => {
  await page.setViewportSize({ width: 390, height: 800 });
  expect((await page.locator('aside').boundingBox()).height).toBeLessThan(60);
  await page.getByRole('button', { name: 'Menu' }).click();
  await go('Alpha');
  expect(await main()).toContain('Phishing wave');
});

test('an overview left open shows an outage, a silent bridge and the end of its session', async () => {
  const watcher = await rig.operator();
  await press('Sign out');
  await page.clock.install();
  await signIn(page, watcher);
  await page.waitForLoadState();
  const afterRefreshes = (read) => eventually(() => page.clock.runFor(5000).then(read));

  const recover = rig.proxy.inject('server-error', { times: Number.POSITIVE_INFINITY });
  onTestFinished(recover);
  await rig.run();
  await afterRefreshes(main).toContain('The service has not been readable');
  await page.context().setOffline(true);
  await afterRefreshes(() => page.getByText('The bridge does not answer').isVisible()).toBe(true);
  await page.context().setOffline(false);
  await changeAccount(rig.bridge.context, watcher.name, { disabled: true });
  await afterRefreshes(() => page.url()).toContain('/sign-in');
});

test('under a path prefix, without script and with no data, every page still helps', async () => {
  const bridge = await startBridge({ settings: { 'public-url': 'http://intel.example.org/bridge' } });
  onTestFinished(bridge.close);
  await page.context().close();
  ({ page, faults } = await openTab(browser, bridge.url, { javaScriptEnabled: false }));
  await page.goto(`${bridge.url}/bridge/console/partners`);
  await signIn(page, await bridge.account(['*:read'], { operator: true }));
  expect(await main()).toContain('No partners yet');
  const emptyStates = {
    Overview: 'No collections yet',
    Explain: 'not in my SIEM',
    Pushes: 'No pushes yet',
    Revocations: 'Nothing is held',
  };
  for (const [name, text] of Object.entries(emptyStates)) {
    await go(name);
    expect(await main()).toContain(text);
  }
  expect((await page.locator('aside').boundingBox()).width).toBeLessThan(300);
  await page.getByRole('textbox', { name: 'Look up' }).fill('192.0.2.1');
  await press('Look up');
  expect(await main()).toContain('Not known');
  await press('Sign out');
  expect(new URL(page.url()).pathname).toBe('/bridge/console/sign-in');
});
