! Fits a mixture of experts to a Fortran array of the patent data, and predicts for a new firm.

program experts
  use cumix
  implicit none

  character(*), parameter :: nul = c_null_char, line = '(a, 1x, es24.16e3)'
  real(c_double), target :: firms(70, 3), firm(1, 2)
  real(c_double), pointer :: means(:)
  real(c_double) :: loglik, slope
  type(c_ptr) :: data, fresh, settings, model, predicted
  character(4096) :: path
  integer :: file, row

  call get_command_argument(1, path)
  open (newunit=file, file=trim(path), status='old', action='read')
  read (file, *)
  read (file, *) (firms(row, :), row=1, size(firms, 1))
  close (file)

  call check(cumix_data_new(data))
  call check(cumix_data_add_array(data, 'Patents,RDS,lgRD'//nul, view_of(firms)))
  call check(cumix_settings_new(settings))
  call check(cumix_settings_set(settings, 'formula'//nul, 'Patents ~ lgRD'//nul))
  call check(cumix_settings_set(settings, 'family'//nul, 'poisson'//nul))
  call check(cumix_settings_set(settings, 'gate'//nul, '~ RDS'//nul))
  call check(cumix_settings_set(settings, 'k'//nul, '3'//nul))

  call check(cumix_fit(data, settings, model))
  call check(cumix_model_number(model, 'loglik'//nul, loglik))
  call check(cumix_model_number(model, 'coefficients/1/estimate'//nul, slope))
  print line, 'loglik', loglik, 'slope', slope

  firm(1, :) = [0.1_c_double, 4.0_c_double]
  call check(cumix_data_new(fresh))
  call check(cumix_data_add_array(fresh, 'RDS,lgRD'//nul, view_of(firm)))
  call check(cumix_model_predict(model, fresh, 'mean'//nul, c_null_ptr, predicted))
  call c_f_pointer(cumix_table_values(predicted, 0_c_int64_t), means, [1])
  print line, 'mean', means(1)

  call cumix_table_free(predicted)
  call cumix_data_free(fresh)
  call cumix_model_free(model)
  call cumix_settings_free(settings)
  call cumix_data_free(data)
end program
