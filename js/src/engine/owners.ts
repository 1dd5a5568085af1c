// The caller's thread can dispose of an object while a child of it is still being made, and so never
// learn of that child. C needs the child destroyed first, which is seen to here.

/** What destroys the result of each call whose first argument is its owner. */
const DESTROYERS: Record<string, string> = {
  compile: "weft_program_destroy",
  createTrainer: "weft_trainer_destroy",
  weft_lm_context_create: "weft_lm_context_destroy",
  weft_lm_trainer_create_with: "weft_lm_trainer_destroy",
  weft_onnx_session_create: "weft_onnx_session_destroy",
};

export class Owners {
  private readonly children = new Map<unknown, { owner: unknown; destroyer: string }>();

  note(call: string, owner: unknown, result: unknown): void {
    const destroyer = DESTROYERS[call];
    if (destroyer) this.children.set(result, { owner, destroyer });
  }

  /** Goes before `object` is destroyed. */
  destroyChildren(object: unknown, destroy: (destroyer: string, child: unknown) => void): void {
    this.children.delete(object);
    for (const [child, { owner, destroyer }] of this.children) {
      if (owner !== object) continue;
      this.children.delete(child);
      destroy(destroyer, child);
    }
  }
}
