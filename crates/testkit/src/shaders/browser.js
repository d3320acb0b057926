// Compiles each module, and logs `mark` and [kind, module, line, message] for each outcome.
async function check(mark, modules) {
  const report = (kind, index = 0, line = 0, message = "") =>
    console.log(mark + JSON.stringify([kind, index, line, message]));
  try {
    const adapter = await navigator.gpu?.requestAdapter();
    if (!adapter) throw new Error("it has no WebGPU adapter");
    const device = await adapter.requestDevice({ requiredFeatures: ["subgroups"] });
    for (const [index, code] of modules.entries()) {
      device.pushErrorScope("validation");
      const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
      const refusal = await device.popErrorScope();
      const fault = messages.find(({ type }) => type === "error") ?? refusal;
      // The notes say what made the control flow non-uniform.
      const source = code.split("\n");
      const notes = messages.filter(({ type }) => type === "info");
      const causes = notes.map(({ message, lineNum }) => `; ${message}, at \`${source[lineNum - 1]?.trim()}\``);
      report(fault ? "fault" : "passed", index, fault?.lineNum, fault ? fault.message + causes.join("") : "");
    }
    report("done");
  } catch (error) {
    report("failed", 0, 0, String(error));
  }
}
