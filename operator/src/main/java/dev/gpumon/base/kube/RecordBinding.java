package dev.gpumon.base.kube;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.cfg.MapperConfig;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.deser.std.JsonNodeDeserializer;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.AnnotatedClass;
import com.fasterxml.jackson.databind.introspect.AnnotatedParameter;
import com.fasterxml.jackson.databind.introspect.NopAnnotationIntrospector;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The rules by which {@link ApiJson} binds a record, so that no record needs annotations for them.
 *
 * <ul>
 *   <li>An unknown field is skipped as it streams by. Padding therefore costs no memory.
 *   <li>A missing or null field is null if its component is {@link Nullable}.
 *   <li>Otherwise it is empty: "", 0, false, an empty collection, a missing node, or a record whose
 *       own fields are all missing. A time or an enum has no empty value, so the binding fails.
 *   <li>Nulls inside a list or a map are left out.
 * </ul>
 */
@SuppressWarnings("serial")
final class RecordBinding extends SimpleModule {
  RecordBinding() {
    super(RecordBinding.class.getName());
    addDeserializer(Instant.class, new TimeDeserializer());
    addDeserializer(JsonNode.class, new TreeDeserializer());
    setDeserializerModifier(
        new BeanDeserializerModifier() {
          @Override
          public JsonDeserializer<?> modifyDeserializer(
              DeserializationConfig config, BeanDescription bean, JsonDeserializer<?> standard) {
            return bean.isRecordType() ? new RecordDeserializer(standard) : standard;
          }
        });
  }

  @Override
  public void setupModule(SetupContext context) {
    super.setupModule(context);
    context.appendAnnotationIntrospector(new ImpliedAnnotations());
  }

  private static final class ImpliedAnnotations extends NopAnnotationIntrospector {
    /** Without this, Jackson buffers a record's unknown fields until it has built the record. */
    @Override
    public JsonIgnoreProperties.Value findPropertyIgnoralByName(
        MapperConfig<?> config, Annotated annotated) {
      return JsonIgnoreProperties.Value.forIgnoreUnknown(
          annotated instanceof AnnotatedClass && annotated.getRawType().isRecord());
    }

    @Override
    public JsonSetter.Value findSetterInfo(Annotated annotated) {
      return component(annotated)
          .map(component -> JsonSetter.Value.construct(whenMissing(component), Nulls.SKIP))
          .orElse(JsonSetter.Value.empty());
    }

    private static Optional<RecordComponent> component(Annotated annotated) {
      if (annotated instanceof AnnotatedParameter parameter
          && parameter.getDeclaringClass().isRecord()) {
        RecordComponent[] components = parameter.getDeclaringClass().getRecordComponents();
        if (components.length == parameter.getOwner().getParameterCount()) {
          return Optional.of(components[parameter.getIndex()]);
        }
      }
      return Optional.empty();
    }

    private static Nulls whenMissing(RecordComponent component) {
      if (component.getAnnotatedType().isAnnotationPresent(Nullable.class)) {
        return Nulls.SET;
      }
      Class<?> type = component.getType();
      return type == Instant.class || type.isEnum() ? Nulls.FAIL : Nulls.AS_EMPTY;
    }
  }

  /** Gives a record an empty value: the one that an empty object binds to. */
  private static final class RecordDeserializer extends DelegatingDeserializer {
    RecordDeserializer(JsonDeserializer<?> standard) {
      super(standard);
    }

    @Override
    protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> standard) {
      return new RecordDeserializer(standard);
    }

    @Override
    public Object getEmptyValue(DeserializationContext context) throws JsonMappingException {
      try (JsonParser empty = context.getNodeFactory().objectNode().traverse()) {
        empty.nextToken();
        return deserialize(empty, context);
      } catch (JsonMappingException e) {
        throw e;
      } catch (IOException e) {
        throw JsonMappingException.fromUnexpectedIOE(e);
      }
    }
  }

  private static final class TreeDeserializer extends JsonDeserializer<JsonNode> {
    @Override
    public JsonNode deserialize(JsonParser parser, DeserializationContext context)
        throws IOException {
      return JsonNodeDeserializer.getDeserializer(JsonNode.class).deserialize(parser, context);
    }

    @Override
    public Object getEmptyValue(DeserializationContext context) {
      return MissingNode.getInstance();
    }
  }

  private static final class TimeDeserializer extends JsonDeserializer<Instant> {
    @Override
    public Instant deserialize(JsonParser parser, DeserializationContext context)
        throws IOException {
      return Timestamps.parse(parser.getText())
          .orElseThrow(() -> JsonMappingException.from(parser, "not a time"));
    }
  }
}
