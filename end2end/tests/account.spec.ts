import { Api } from "../support/api.ts";
import * as ui from "../support/console.ts";
import { expect, NETWORK_ERRORS, test } from "./fixtures.ts";

test("set a password, sign out, sign in, and change it", async ({ page, server, allowErrors }) => {
  allowErrors(/status of 4(01|03|22)/);
  const setPassword = async (password: string, repeated: string) => {
    await ui.field(page, "New password").fill(password);
    await ui.field(page, "Repeat the new password").fill(repeated);
    await page.keyboard.press("Enter");
  };
  const signIn = async (password: string) => {
    await page.getByLabel("User").fill("admin");
    await page.getByLabel("Password").fill(password);
    await ui.button(page, "Sign in").click();
  };

  const notice = page.getByRole("link", { name: "Set a password" });
  await notice.click();
  await setPassword("short", "short");
  await expect(ui.field(page, "New password")).toHaveAttribute("aria-invalid", "true");
  await setPassword("correct horse", "correct hose");
  await expect(page.getByText("The two passwords differ.")).toBeVisible();
  await setPassword("correct horse", "correct horse");
  await expect(notice).toBeHidden();

  await ui.button(page, "Sign out").click();
  await expect(page).toHaveURL(/sign-in/);
  await page.goto(`${server.url}/account`);
  await signIn("wrong horse");
  await expect(page.getByRole("alert")).toBeVisible();
  await signIn("correct horse");

  await ui.field(page, "Current password").fill("wrong horse");
  await setPassword("battery staple", "battery staple");
  await expect(ui.field(page, "Current password")).toHaveAttribute("aria-invalid", "true");
  await ui.field(page, "Current password").fill("correct horse");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Saved the password.")).toBeVisible();
});

test("a tab whose session has ended goes to the sign-in page, which leads back", async ({
  page,
  context,
  server,
  allowErrors,
}) => {
  allowErrors(/status of 401/);
  allowErrors(NETWORK_ERRORS);
  await ui.filterBox(page).fill("is:error");
  const other = await context.newPage();
  await other.goto(server.url);
  await ui.button(other, "Sign out").click();
  await expect(page).toHaveURL(`${server.url}/sign-in?next=${encodeURIComponent("/?q=is%3Aerror")}`);
});

test("a token is shown once, works, and is revoked", async ({ page, server }) => {
  await ui.goTo(page, "Account");
  await ui.field(page, "Label of the new token").fill("deploy <b>");
  await ui.button(page, "Create token").click();
  const secret = await ui.field(page, "Secret").innerText();
  const status = async () => (await new Api(server.api.url, secret).send("GET", "account")).status;
  expect(await status()).toBe(200);

  await page.reload();
  await ui.button(page, "Revoke deploy <b>").click();
  await expect(page.getByText(secret)).toHaveCount(0);
  await ui.button(page, "Revoke token").click();
  await expect(ui.button(page, "Revoke deploy <b>")).toBeHidden();
  expect(await status()).toBe(401);
});
