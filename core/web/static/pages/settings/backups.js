// Making, downloading and removing backups.
import { api, linkTo } from "../../api.js";
import { h } from "../../dom.js";
import { moment, size } from "../../format.js";
import { removal } from "../../forms.js";
import { t } from "../../i18n.js";
import { refresh } from "../../navigation.js";
import { empty, listCard, note, report, row } from "../../ui.js";

export async function backups() {
  const make = async () => {
    const { warnings } = await api("POST /api/backups");
    report(warnings, t("The backup is ready."), t("The backup is ready, but:"));
    refresh();
  };
  const one = ({ name, time, bytes }) =>
    row(
      name,
      note(moment(time), size(bytes)),
      h("a.button", { href: linkTo("GET /api/backups/{name}", { name }), download: name }, t("Download")),
      removal(name, t("Its file is deleted."), () =>
        api("DELETE /api/backups/{name}", { name }).then(refresh),
      ),
    );
  const rows = (await api("GET /api/backups")).map(one);
  return [
    listCard(t("Backups"), t("Make a backup"), make, rows, empty(t("No backups yet"))),
    note(
      t(
        "A backup holds your keys and your users' messages, so keep it private. To bring one back, stop the bot and run roost restore FILE.",
      ),
    ),
  ];
}
