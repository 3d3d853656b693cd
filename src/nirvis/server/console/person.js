// One person: their photos, their name, merging and erasing.

import { change, get, reference } from "./api.js";
import { agreed, ask } from "./dialog.js";
import { button, element, field, guarded, showList } from "./dom.js";
import { addPhotos } from "./enrol.js";
import { templateFace } from "./faces.js";
import { choosePerson } from "./roster.js";
import { named } from "./words.js";

const erase = (person) => change("DELETE", `/v1/people/${encodeURIComponent(reference(person))}`);

/** Gives whether it was removed. A person goes with their last photo, so that is asked first. */
export async function removePhoto(photo) {
  const { templates } = await get("/v1/templates", { person: reference(photo) });
  const text = templates.length > 1 ? "It is erased for good." : `It is the only one, so ${named(photo)} and their visits are erased too.`;
  if (!(await agreed("Remove this photo?", text, "Remove"))) return false;
  await change("DELETE", `/v1/templates/${photo.template}`);
  return true;
}

function photoTile(photo, status, onRemoved) {
  const quality = photo.quality === null ? "" : `Quality ${Math.round(100 * photo.quality)}%`;
  return element("li", { title: photo.source ?? "" },
    templateFace(photo),
    element("small", photo.has_face ? quality : "No picture is kept"),
    button("danger", "Remove", status, async () => (await removePhoto(photo)) && onRemoved()));
}

/** Gives a sentence about what was done, if the person was changed. */
export function editPerson(person) {
  return ask(named(person), (status, answer) => {
    const [photos, outcomes] = [element("ul.tiles"), element("ul.list")];
    const showPhotos = guarded(status, async () => {
      const { templates } = await get("/v1/templates", { person: reference(person) });
      const onRemoved = () => (templates.length > 1 ? showPhotos() : answer(`Erased ${named(person)}.`));
      photos.replaceChildren();
      showList(photos, templates, (photo) => photoTile(photo, status, onRemoved));
    });
    showPhotos();

    const picker = element("input", { type: "file", multiple: true, hidden: true });
    picker.onchange = () => addPhotos(person, [...picker.files], outcomes).then(() => showPhotos());

    const form = element("form",
      field("Name", { name: "name", value: person.name, required: true, maxLength: 200 }),
      field("Id", { name: "id", value: person.id ?? "", maxLength: 200 }),
      element("button.primary", "Save"));
    form.onsubmit = guarded(status, async () => {
      const [name, id] = [form.elements.name.value, form.elements.id.value.trim()];
      await change("POST", "/v1/rename", { person: reference(person), name, id, no_id: !id });
      answer(`Saved ${named({ name, id })}.`);
    });

    const merge = async () => {
      const into = await choosePerson(`${named(person)} is the same person as…`, { except: person });
      if (!into || !(await agreed("Merge them?", `The photos and visits of ${named(person)} become those of ${named(into)}. This can't be undone.`, "Merge"))) return;
      await change("POST", "/v1/merge", { person: reference(person), into: reference(into) });
      answer(`Merged ${named(person)} into ${named(into)}.`);
    };
    const remove = async () => {
      if (!(await agreed(`Erase ${named(person)}?`, "Their photos and visits are erased for good.", "Erase"))) return;
      await erase(person);
      answer(`Erased ${named(person)}.`);
    };
    return [photos, outcomes, form, element("div.row",
      picker,
      button("", "Add photos", status, () => picker.click()),
      button("", "Merge with…", status, merge),
      button("danger", "Erase this person", status, remove))];
  }, "Close");
}
