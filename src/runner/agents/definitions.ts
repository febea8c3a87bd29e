import type { Project } from "../../gitstore/project.js";
import type { RecordView } from "../../gitstore/record/record-view.js";

export async function definitions(project: Project): Promise<RecordView> {
  return project.record.view();
}
