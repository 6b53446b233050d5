import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { changeAccount } from '../../src/operations/accounts.js';
import { communityScene } from '../console/community.js';
import { providerScene } from '../console/provider.js';
import { auditOf, stix } from '../console/rig.js';
import { launchChromium, openTab, seriousFindings, signIn } from './chromium.js';

let browser: Awaited<ReturnType<typeof launchChromium>>;
let scene: Awaited<ReturnType<typeof communityScene>>;
let page: Awaited<ReturnType<typeof openTab>>['page'];
let faults: string[];

beforeAll(async () => {
  [browser, scene] = await Promise.all([launchChromium(), communityScene()]);
});
afterAll(async () => {
  await browser?.close();
  await scene?.close();
});
afterEach(async () => {
  await page.context().close();
  expect(faults).toEqual([]);
});

async function visit(account, path) {
  ({ page, faults } = await openTab(browser, scene.bridge.url));
  await page.goto(`${scene.bridge.url}/console${path}`);
  await signIn(page, account);
}
const main = () => page.locator('main').innerText();
const loaded = (action) => Promise.all([page.waitForEvent('load'), action()]);
const press = (name) => loaded(() => page.getByRole('button', { name }).first().click());
const key = (name) => loaded(() => page.keyboard.press(name));
const field = (label) => page.getByLabel(label, { exact: false }).first();

test('a double click on its own new secret rotates once, shows it, and leaves the operator signed in', async () => {
  await visit(await scene.operator({ name: 'only' }), '/partners/only');
  await page.getByText('Rotate the secret').click();
  await field('The old secret works').selectOption('0');
  // The first answer is held back, so that the second click does overtake it.
  let posts = 0;
  await page.route('**/rotate', async (route) => {
    if (++posts > 1) return route.continue();
    await route.fetch({ maxRedirects: 0 });
  });
  await loaded(() =>
    page.getByRole('button', { name: 'Issue a new secret' }).evaluate((button) => {
      button.click();
      setTimeout(() => button.click(), 200);
    }),
  );
  const secret = await page.locator('#secret').innerText();
  expect([
    posts,
    (await auditOf(scene.bridge, { account: 'only', actions: ['secret-rotated'] })).length,
  ]).toEqual([2, 1]);
  await page.reload();
  await page.goBack();
  await page.goForward();
  expect(await page.locator('#secret').innerText()).toBe(secret);
  expect(await seriousFindings(page)).toEqual([]);

  await press('Sign out');
  await page.getByLabel('Account').fill('only');
  await page.getByLabel('Secret').fill('wrong');
  await key('Enter');
  await page.keyboard.type(secret);
  await key('Enter');
  expect(await main()).toContain('Overview');
});

test('what was typed outlasts a reload, Back, and the end of the session, and a banner does not', async () => {
  await visit(scene.admin, '/add-collection');
  const typed = async () => [await field('Alias').inputValue(), await field('Held for review').inputValue()];
  await field('Alias').fill('drafts');
  await field('Held for review').selectOption('all');
  await page.reload();
  expect(await typed()).toEqual(['drafts', 'all']);

  scene.clock.advance(12 * HOUR);
  await page.reload();
  await signIn(page, scene.admin);
  expect(await typed()).toEqual(['drafts', 'all']);

  scene.clock.advance(12 * HOUR);
  await press('Add the collection');
  await signIn(page, scene.admin);
  expect(await seriousFindings(page)).toEqual([]);
  await press('Send it now');
  expect(await main()).toMatch(/The collection drafts is added.*drafts\s+Local\s+TLP:AMBER\s+all/s);

  await loaded(() => page.getByRole('link', { name: 'Add a collection' }).click());
  expect(await typed()).toEqual(['', 'off']);
  await field('Alias').fill('second');
  await press('Add the collection');
  await page.goBack();
  expect(await typed()).toEqual(['second', 'off']);
  await page.goBack();
  expect(await main()).not.toContain('is added');
  await scene.run(1);
});

test('the review queue is worked by keyboard alone', async () => {
  for (const address of ['10.0.0.1', '10.0.0.2', '10.0.0.3', '10.0.0.4']) await scene.hold(address);
  await visit(scene.rita, '/review');
  for (const each of 'jxjjx') await page.keyboard.press(each);
  await key('a');
  expect(await main()).toContain('Approve 2 objects?');
  expect(await seriousFindings(page)).toEqual([]);
  await key('Enter');
  expect(await main()).toMatch(/Approved 2 objects.*\]2.*\]4/s);
  await page.keyboard.press('*');
  await key('r');
  await page.keyboard.type('Private space');
  await key('Enter');
  expect(await main()).toMatch(/Rejected 2 objects.*Nothing waits/s);
});

test("a view's count follows its form", async () => {
  await visit(scene.admin, '/add-view');
  const count = () => expect.poll(() => page.locator('[data-count]').innerText(), { timeout: 30_000 });
  await field('Members').check();
  await count().toContain('2 indicators');
  await field('Lowest confidence').fill('86');
  await count().toContain('0 indicators');
  await field('Lowest confidence').fill('high');
  await count().toContain('is not a whole number');
});

test('a search that has paused goes on by itself, and keeps what it had found', async () => {
  await scene.admin.post(
    'members',
    Array.from({ length: 60 }, (_, n) => stix('campaign', { name: `Needle ${n}` })),
  );
  await visit(scene.ana, '/');
  // Only a very large ledger pauses, so the first answer is made to look like one with five rows.
  await page.route('**/lookup?q=needle', async (route) => {
    const response = await route.fetch();
    const body = (await response.text())
      .replace('rel="next"', 'data-paused rel="next"')
      .replace(/(<tbody>)(?:<tr>.*?<\/tr>){45}/s, '$1');
    await route.fulfill({ response, body });
  });
  await page.goto(`${scene.bridge.url}/console/lookup?q=needle`);
  await expect.poll(() => page.locator('tbody tr').count(), { timeout: 30_000 }).toBe(15);
});

test('a log is pasted into the field at the top, and its result is downloaded', async () => {
  await visit(scene.ana, '/');
  await page.keyboard.press('/');
  await page.keyboard.insertText('deny 198.51.100.7:443\nallow src=203.0.113.200\n');
  await key('Enter');
  await page.reload();
  expect(await main()).toContain('2 values: 1 known');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Plain list' }).click(),
  ]);
  expect([
    download.suggestedFilename(),
    (await (await download.createReadStream()).toArray()).join(''),
  ]).toEqual(['lookup.txt', '198.51.100.7\n']);
});

test('a mail is dropped, a value is unticked, and the report is filed and edited', async () => {
  await visit(scene.ana, '/add-report');
  const mail =
    'From: a@sender.example\r\nSubject: Parcel lure\r\nMIME-Version: 1.0\r\nContent-Type: text/plain\r\n\r\nIt calls 192.0.2.77 and 8.8.8.8.\r\n';
  const dataTransfer = await page.evaluateHandle((text) => {
    const dragged = new DataTransfer();
    dragged.items.add(new File([text], 'lure.eml'));
    return dragged;
  }, mail);
  await page.locator('main textarea').dispatchEvent('drop', { dataTransfer });
  await field('Severity').selectOption('high');
  await press('Find the values');
  expect(await seriousFindings(page)).toEqual([]);
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/choosing-desktop-light.png`, fullPage: true });
  await field('8[.]8[.]8[.]8').uncheck();
  await page.reload();
  await press('File the report');
  expect(await main()).toMatch(/is saved.*Parcel lure.*192\[\.\]0\[\.\]2\[\.\]77/s);
  expect(await main()).not.toContain('8[.]8');

  await loaded(() => page.getByRole('link', { name: 'Edit' }).click());
  await field('Tags').fill('parcels');
  await press('Check the values');
  await press('Save');
  expect(await main()).toMatch(/is saved.*parcels/s);
});

test('single sign-on leads through the provider to the page that was asked for', async () => {
  const own = await providerScene({ ana: { email: 'ana@example.org', email_verified: true } });
  onTestFinished(own.close);
  await own.bridge.account(['*:read'], { name: 'ana' });
  await changeAccount(own.bridge.context, 'ana', { sso: 'ana@example.org' });
  own.signedInAs = 'ana';
  ({ page, faults } = await openTab(browser, own.bridge.url));
  await page.goto(`${own.bridge.url}/console/account`);
  expect(await seriousFindings(page)).toEqual([]);
  await loaded(() => page.getByRole('link', { name: 'Use single sign-on' }).click());
  expect(await main()).toMatch(/Your account.*ana@example.org/s);
});
