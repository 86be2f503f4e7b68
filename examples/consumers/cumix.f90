! The part of cumix.h that experts.f90 calls. Any other function is declared in the same way.

module cumix
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none

  integer(c_int32_t), parameter :: cumix_double = 0, cumix_float = 1, cumix_host = -1

  type, bind(c) :: cumix_array
    type(c_ptr) :: cells
    integer(c_int32_t) :: type, gpu
    integer(c_int64_t) :: rows, columns, row_stride, column_stride
  end type

  interface
    type(c_ptr) function cumix_message() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function

    integer(c_int) function cumix_data_add_array(data, names, array) bind(c)
      import
      type(c_ptr), value :: data
      character(kind=c_char), intent(in) :: names(*)
      type(cumix_array), intent(in) :: array
    end function

    integer(c_int) function cumix_settings_set(settings, name, value) bind(c)
      import
      type(c_ptr), value :: settings
      character(kind=c_char), intent(in) :: name(*), value(*)
    end function

    integer(c_int) function cumix_fit(data, settings, model) bind(c)
      import
      type(c_ptr), value :: data, settings
      type(c_ptr), intent(out) :: model
    end function

    integer(c_int) function cumix_model_number(model, path, number) bind(c)
      import
      type(c_ptr), value :: model
      character(kind=c_char), intent(in) :: path(*)
      real(c_double), intent(out) :: number
    end function

    integer(c_int) function cumix_model_predict(model, data, what, settings, table) bind(c)
      import
      type(c_ptr), value :: model, data, settings
      character(kind=c_char), intent(in) :: what(*)
      type(c_ptr), intent(out) :: table
    end function

    type(c_ptr) function cumix_table_values(table, column) bind(c)
      import
      type(c_ptr), value :: table
      integer(c_int64_t), value :: column
    end function

    integer(c_int) function cumix_data_new(data) bind(c)
      import
      type(c_ptr), intent(out) :: data
    end function

    integer(c_int) function cumix_settings_new(settings) bind(c)
      import
      type(c_ptr), intent(out) :: settings
    end function

    subroutine cumix_data_free(data) bind(c)
      import
      type(c_ptr), value :: data
    end subroutine

    subroutine cumix_settings_free(settings) bind(c)
      import
      type(c_ptr), value :: settings
    end subroutine

    subroutine cumix_model_free(model) bind(c)
      import
      type(c_ptr), value :: model
    end subroutine

    subroutine cumix_table_free(table) bind(c)
      import
      type(c_ptr), value :: table
    end subroutine
  end interface

contains

  ! Stops the program with the library's message, unless the status is CUMIX_OK.
  subroutine check(status)
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: message(:)
    if (status == 0) return
    call c_f_pointer(cumix_message(), message, [strlen(cumix_message())])
    write (error_unit, '(*(a))') message
    stop status, quiet=.true.
  end subroutine

  ! A view of a contiguous matrix, which must have the target attribute.
  type(cumix_array) function view_of(matrix)
    real(c_double), pointer, contiguous, intent(in) :: matrix(:, :)
    view_of = cumix_array(c_loc(matrix), cumix_double, cumix_host, size(matrix, 1), size(matrix, 2), 1, size(matrix, 1))
  end function

end module
