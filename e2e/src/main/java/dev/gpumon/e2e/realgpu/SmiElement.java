package dev.gpumon.e2e.realgpu;

import java.io.IOException;
import java.io.StringReader;
import java.util.List;
import java.util.OptionalDouble;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.parsers.ParserConfigurationException;
import javax.xml.xpath.XPath;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathExpressionException;
import javax.xml.xpath.XPathFactory;
import org.w3c.dom.Node;
import org.w3c.dom.NodeList;
import org.xml.sax.InputSource;
import org.xml.sax.SAXException;

/**
 * An element of the output of {@code nvidia-smi -q -x}. It shares no code with gpumon's own reader
 * of that output, since it is the control.
 */
public record SmiElement(Node node) {
  private static final XPath XPATH = XPathFactory.newDefaultInstance().newXPath();
  private static final Pattern NUMBER = Pattern.compile("P?(-?[0-9]+(?:\\.[0-9]+)?)(?:x| \\S+)?");
  private static final Pattern NO_ANSWER =
      Pattern.compile("|N/A|Unknown Error|Insufficient Permissions|Not Supported|.*deprecated");

  public static SmiElement parse(String xml) {
    try {
      var factory = DocumentBuilderFactory.newDefaultInstance();
      factory.setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false);
      var source = new InputSource(new StringReader(xml.strip()));
      return new SmiElement(factory.newDocumentBuilder().parse(source).getDocumentElement());
    } catch (ParserConfigurationException | SAXException | IOException e) {
      throw new IllegalStateException(
          "nvidia-smi -q -x gave no XML: " + xml.lines().findFirst().orElse(""), e);
    }
  }

  public List<SmiElement> all(String xpath) {
    try {
      var nodes = (NodeList) XPATH.evaluate(xpath, node, XPathConstants.NODESET);
      // A copy is a small document of its own, which XPath searches far faster.
      return IntStream.range(0, nodes.getLength())
          .mapToObj(i -> new SmiElement(nodes.item(i).cloneNode(true)))
          .toList();
    } catch (XPathExpressionException e) {
      throw new IllegalArgumentException(xpath, e);
    }
  }

  /** Empty where nvidia-smi has no answer. */
  String text(String xpath) {
    return answers(xpath).findFirst().orElse("");
  }

  /**
   * Evaluates an expression, to NaN where nvidia-smi has no answer. Semicolons part the forms of
   * different drivers, and the first with an answer counts. Each form is a sum of XPaths, parted by
   * spaces, of which one that starts with a minus is subtracted.
   */
  public double number(String expression) {
    return Stream.of(expression.split("; ", -1))
        .mapToDouble(form -> Stream.of(form.split(" ", -1)).mapToDouble(this::term).sum())
        .filter(sum -> !Double.isNaN(sum))
        .findFirst()
        .orElse(Double.NaN);
  }

  private double term(String xpath) {
    if (xpath.startsWith("-")) {
      return -term(xpath.substring(1));
    }
    OptionalDouble sum = answers(xpath).mapToDouble(SmiElement::toNumber).reduce(Double::sum);
    return sum.orElse(Double.NaN);
  }

  private Stream<String> answers(String xpath) {
    return all(xpath).stream()
        .map(element -> element.node.getTextContent().strip())
        .filter(text -> !NO_ANSWER.matcher(text).matches());
  }

  /** Of words, those that say that all is well are 0, and any other is 1. */
  private static double toNumber(String text) {
    Matcher number = NUMBER.matcher(text);
    if (number.matches()) {
      return Double.parseDouble(number.group(1));
    }
    return List.of("No", "Not Active", "None", "Success").contains(text) ? 0 : 1;
  }
}
