package dev.gpumon.node.smi;

import static java.util.stream.Collectors.joining;

import dev.gpumon.base.Text;
import dev.gpumon.base.input.BadInputException;
import dev.gpumon.base.input.InputFile;
import dev.gpumon.node.gpu.Board;
import dev.gpumon.node.gpu.Gpu;
import dev.gpumon.node.gpu.Gpu.MigInstance;
import dev.gpumon.node.gpu.GpuProcess;
import dev.gpumon.node.gpu.GpuSample;
import dev.gpumon.node.gpu.GpuSource;
import dev.gpumon.node.gpu.GpuState;
import dev.gpumon.node.gpu.Recovery;
import dev.gpumon.node.gpu.Telemetry;
import dev.gpumon.node.gpu.Utilization;
import dev.gpumon.node.gpu.Vitals;
import dev.gpumon.verdict.Device;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.xml.XMLConstants;
import javax.xml.parsers.DocumentBuilder;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import org.jspecify.annotations.Nullable;
import org.w3c.dom.Document;
import org.w3c.dom.Element;
import org.xml.sax.InputSource;
import org.xml.sax.SAXException;
import org.xml.sax.SAXParseException;
import org.xml.sax.helpers.DefaultHandler;

/**
 * Reads GPUs and processes from the saved output of {@code nvidia-smi -q -x}, for {@code gpumon
 * scan}.
 */
public record SmiXml(GpuSample sample) implements GpuSource {
  private static final Pattern NUMBER =
      Pattern.compile("([0-9]{1,10}(?:\\.[0-9]+)?)(?: ?[A-Za-z%]+)?");
  private static final long MIB = 1 << 20;

  @Override
  public String name() {
    return "nvidia-smi";
  }

  public static SmiXml read(Path file) {
    Element root = parse(file);
    if (!root.getTagName().equals("nvidia_smi_log")) {
      throw new BadInputException(file + ": this is not the output of nvidia-smi -q -x");
    }
    List<GpuState> gpus = new ArrayList<>();
    for (Element gpu : children(root, "gpu")) {
      gpus.add(state(gpu, identify(gpu, gpus.size(), text(root, "driver_version"))));
    }
    return new SmiXml(GpuSample.of(gpus, problem(gpus)));
  }

  private static @Nullable String problem(List<GpuState> gpus) {
    if (gpus.isEmpty()) {
      return "the file lists no GPU";
    }
    String unlisted =
        gpus.stream()
            .filter(state -> !state.listed())
            .map(state -> "GPU " + state.gpu().index())
            .collect(joining(", "));
    return unlisted.isEmpty() ? null : "the file has no whole process list for " + unlisted;
  }

  private static Gpu identify(Element element, int index, String driver) {
    String uuid = text(element, "uuid");
    List<MigInstance> instances = new ArrayList<>();
    for (Element mig : children(element, "mig_devices/mig_device")) {
      Device id = device(uuid, mig);
      if (id.gpuInstance() != null && id.computeInstance() != null) {
        instances.add(
            new MigInstance(
                null,
                id.gpuInstance(),
                id.computeInstance(),
                (long) bytes(mig, "fb_memory_usage/total"),
                Double.NaN));
      }
    }
    return new Gpu(
        index,
        uuid,
        integer(element, "minor_number"),
        "",
        "nvidia",
        text(element, "product_name"),
        driver,
        (long) bytes(element, "fb_memory_usage/total"),
        instances,
        Board.UNKNOWN);
  }

  private static GpuState state(Element element, Gpu gpu) {
    // In place of a list, nvidia-smi may write "N/A" or "Insufficient Permissions".
    List<Element> entries = children(element, "processes/process_info");
    boolean listed =
        !children(element, "processes").isEmpty()
            && (!entries.isEmpty() || Set.of("", "None").contains(text(element, "processes")));
    List<GpuProcess> processes = new ArrayList<>();
    for (Element entry : entries) {
      Integer pid = integer(entry, "pid");
      double memory = bytes(entry, "used_memory");
      if (pid == null) {
        listed = false;
      } else {
        processes.add(
            new GpuProcess(
                pid,
                device(gpu.uuid(), entry),
                text(entry, "type"),
                Double.isNaN(memory) ? null : (long) memory,
                Utilization.UNKNOWN,
                program(text(entry, "process_name"))));
      }
    }
    return new GpuState(
        gpu,
        bytes(element, "fb_memory_usage/used"),
        Utilization.UNKNOWN,
        /* celsius= */ Double.NaN,
        /* watts= */ Double.NaN,
        processes,
        listed,
        /* perProcessUtilization= */ false,
        Vitals.UNKNOWN,
        Recovery.NOT_SAID,
        /* joules= */ Double.NaN,
        Telemetry.NONE);
  }

  /** The name can hold a whole command line, secrets included: only the program is kept. */
  private static @Nullable String program(String name) {
    String first = name.split(" ", 2)[0];
    return first.isEmpty() ? null : first.substring(first.lastIndexOf('/') + 1);
  }

  private static Device device(String uuid, Element element) {
    return new Device(
        uuid, integer(element, "gpu_instance_id"), integer(element, "compute_instance_id"));
  }

  private static double bytes(Element parent, String path) {
    return number(parent, path) * MIB;
  }

  private static @Nullable Integer integer(Element parent, String path) {
    double value = number(parent, path);
    return value <= Integer.MAX_VALUE ? (int) value : null;
  }

  private static double number(Element parent, String path) {
    Matcher match = NUMBER.matcher(text(parent, path));
    return match.matches() ? Double.parseDouble(match.group(1)) : Double.NaN;
  }

  private static String text(Element parent, String path) {
    return children(parent, path).stream()
        .findFirst()
        .map(element -> Text.printable(element.getTextContent().strip(), 200))
        .orElse("");
  }

  private static List<Element> children(Element parent, String path) {
    String[] steps = path.split("/", 2);
    List<Element> found = new ArrayList<>();
    for (var node = parent.getFirstChild(); node != null; node = node.getNextSibling()) {
      if (node instanceof Element child && child.getTagName().equals(steps[0])) {
        found.addAll(steps.length == 1 ? List.of(child) : children(child, steps[1]));
      }
    }
    return found;
  }

  private static Element parse(Path file) {
    // nvidia-smi copies control codes from process names into its output, where XML forbids them.
    String xml =
        InputFile.readOutput(file)
            .stripLeading()
            .replaceAll("[\\x00-\\x08\\x0B\\x0C\\x0E-\\x1F]", " ");
    try {
      Document document = builder().parse(new InputSource(new StringReader(xml)));
      if (document.getDoctype() != null && document.getDoctype().getEntities().getLength() > 0) {
        throw new BadInputException(
            file + ": it declares XML entities, which nvidia-smi never does");
      }
      return document.getDocumentElement();
    } catch (SAXParseException e) {
      throw new BadInputException(
          file
              + ": not valid XML at line "
              + e.getLineNumber()
              + ": "
              + e.getMessage()
              + " Is it the whole output of nvidia-smi -q -x?",
          e);
    } catch (SAXException | IOException | ParserConfigurationException e) {
      throw new BadInputException(file + ": not valid XML: " + e.getMessage(), e);
    }
  }

  /** Real output names a DTD, so a DOCTYPE is allowed; nothing outside the file is ever loaded. */
  private static DocumentBuilder builder() throws ParserConfigurationException {
    DocumentBuilderFactory factory = DocumentBuilderFactory.newDefaultInstance();
    factory.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true);
    factory.setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false);
    factory.setFeature("http://xml.org/sax/features/external-general-entities", false);
    factory.setFeature("http://xml.org/sax/features/external-parameter-entities", false);
    factory.setAttribute("jdk.xml.maxElementDepth", "50");
    factory.setExpandEntityReferences(false);
    DocumentBuilder builder = factory.newDocumentBuilder();
    builder.setErrorHandler(new DefaultHandler());
    return builder;
  }
}
